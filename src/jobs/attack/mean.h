#ifndef LR_JOBS_ATTACK_MEAN_H
#define LR_JOBS_ATTACK_MEAN_H

#include "stats/selection.h"

/* One value for each selected sample. Release `*mean` with free(), even if this fails. */
lr_status lr_mean_trace(const lr_selection *selection, const lr_resources *resources, double **mean,
                        lr_error *error);

#endif
