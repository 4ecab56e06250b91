#ifndef LR_STATS_MOMENTS_H
#define LR_STATS_MOMENTS_H

#include <leakrank/detect.h>

#include "stats/accumulator.h"

size_t lr_moments_bytes_per_sample(unsigned order);

/* Over both groups. */
double lr_moments_mean(const lr_accumulator *moments, size_t sample);

#endif
