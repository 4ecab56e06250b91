/* What a few traces, spread over the set, show of its drift, its jitter, its clock and its noise.
 */
#ifndef LR_JOBS_INFO_PILOT_H
#define LR_JOBS_INFO_PILOT_H

#include <leakrank/inspect.h>

#include "stages/view.h"

/* Sets `found->drift`. `agreement` is the chance that two traces are equal, if each of their
 * samples varies on its own. */
lr_status lr_compare_neighbours(lr_source *traces, const lr_resources *resources,
                                lr_inspection *found, double *agreement, lr_error *error);

/* Sets `found->jitter`. */
lr_status lr_measure_jitter(lr_source *traces, const lr_resources *resources, lr_inspection *found,
                            lr_error *error);

/* Sets `found->clock`. */
lr_status lr_measure_clock(const lr_view *recorded, const lr_resources *resources,
                           lr_inspection *found, lr_error *error);

#endif
