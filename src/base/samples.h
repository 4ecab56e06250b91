#ifndef LR_BASE_SAMPLES_H
#define LR_BASE_SAMPLES_H

#include <leakrank/base.h>

/* Refuses NaN, infinities, floats beyond 1e100 and integers beyond 2^46: below those, no sum of
 * squares can overflow. The message counts from the given trace and sample. */
lr_status lr_samples_check(lr_matrix traces, size_t first_trace, size_t first_sample,
                           const lr_resources *resources, lr_error *error);

#endif
