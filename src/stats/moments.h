/* The t-test's accumulator: power sums of two groups of traces. */
#ifndef LR_STATS_MOMENTS_H
#define LR_STATS_MOMENTS_H

#include "stats/accumulator.h"

size_t lr_moments_bytes_per_sample(unsigned order);

/* lr_moments_t(). Unless `pooled` is NULL, it gets Student's t, which takes both groups to have one
 * variance. The two are the same for groups of equal size. */
lr_status lr_moments_both_t(const lr_accumulator *moments, unsigned order, double *t,
                            double *pooled, lr_error *error);

/* Of both groups together. */
void lr_moments_means(const lr_accumulator *moments, double *means);

#endif
