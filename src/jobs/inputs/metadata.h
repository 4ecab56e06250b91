/* Finds texts, keys, masks and groups that were saved in the same array as the samples. Read as
 * samples, they raise false alarms in a t-test, and give wrong guesses peaks that hide a leak. */
#ifndef LR_JOBS_INPUTS_METADATA_H
#define LR_JOBS_INPUTS_METADATA_H

#include <leakrank/signal.h>

/* Refuses the set if such a column is in use. The ranges need not be resolved. What cannot be read
 * is passed over, as the job will say why. */
lr_status lr_refuse_metadata(const lr_set *set, lr_range traces, lr_range samples,
                             const lr_windows *windows, lr_error *error);

#endif
