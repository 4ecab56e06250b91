#ifndef LR_STATS_MOMENTS_H
#define LR_STATS_MOMENTS_H

#include "stats/accumulator.h"

size_t lr_moments_bytes_per_sample(unsigned order);

/* Each sample's, over both groups. `means` may be NULL. */
void lr_moments_describe(const lr_accumulator *moments, double *means, double *variances);

#endif
