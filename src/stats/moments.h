/* The t-test's accumulator: power sums of two groups of traces. */
#ifndef LR_STATS_MOMENTS_H
#define LR_STATS_MOMENTS_H

#include "stats/accumulator.h"

size_t lr_moments_bytes_per_sample(unsigned order);

/* lr_moments_t(). Unless `pooled` is NULL, it gets Student's t, which takes both groups to have one
 * variance. At orders 1 and 3 the two are the same for groups of equal size. */
lr_status lr_moments_both_t(const lr_accumulator *moments, unsigned order, double *t,
                            double *pooled, lr_error *error);

/* Of both groups together. */
void lr_moments_means(const lr_accumulator *moments, double *means);

/* (x - whole - rest) * scale centres a sample on its group's mean, which is in two parts so that a
 * large offset costs no precision. The scale gives the two groups together a variance of 1. It is 0
 * for a group in which the sample is constant. */
typedef struct {
    double whole[2], rest[2], scale[2];
} lr_centring;

/* For each sample. Both groups must have traces. */
void lr_moments_centrings(const lr_accumulator *moments, lr_centring *centrings);

#endif
