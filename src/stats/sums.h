/* The accumulator of sums for each class and sample, as the distinguishers read it. */
#ifndef LR_STATS_SUMS_H
#define LR_STATS_SUMS_H

#include "stats/accumulator.h"

extern const lr_accumulator_kind lr_sums_kind;

size_t lr_sums_bytes_per_sample(const lr_target *target, unsigned lra_degree);

/* For a distance: how many traces have each label, as (inputs, previous values). */
const uint32_t *lr_sums_pairs(const lr_accumulator *sums, size_t subkey);

/* Eight neighbouring samples, ready to be centred. */
typedef struct {
    lr_panel whole, rest;       /* the mean less the origin, in two parts */
    lr_panel inverse_variation; /* 1 / sum (x - mean)^2; 0 for a flat or absent sample */
    size_t first, width;
} lr_sums_panel;

size_t lr_sums_panel_count(const lr_accumulator *sums);
lr_sums_panel lr_sums_open_panel(const lr_accumulator *sums, size_t index);

void lr_sums_means(const lr_accumulator *sums, const lr_sums_panel *panel, double *means);

/* out[class] = the sum of (x - mean) over the class. */
void lr_sums_centre(const lr_accumulator *sums, const lr_kernels *kernels,
                    const lr_sums_panel *panel, size_t partition, lr_panel *out);

#endif
