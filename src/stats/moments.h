/* The t-test's accumulator: power sums of two groups of traces. */
#ifndef LR_STATS_MOMENTS_H
#define LR_STATS_MOMENTS_H

#include "stats/accumulator.h"

size_t lr_moments_bytes_per_sample(unsigned order);

/* Of both groups together. */
void lr_moments_means(const lr_accumulator *moments, double *means);

#endif
