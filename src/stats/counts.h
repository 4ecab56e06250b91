/* The accumulator of counts for each class, sample and bin.
 *
 * A *strip* is 32 samples, and a *layer* is 16 bins of each of them: 512 counters a class. These
 * are bit-sliced, in only as many binary digits (planes) as the largest class needs, so the state
 * grows with the logarithm of the traces. A strip's layers for bins with fixed edges come first;
 * those for bins that are numbered as their values appear follow, and grow in number. */
#ifndef LR_STATS_COUNTS_H
#define LR_STATS_COUNTS_H

#include "stats/accumulator.h"
#include "stats/bins.h"
#include "stats/value_index.h"

typedef struct {
    lr_words **layers; /* each is (partitions, classes, planes) */
    size_t layer_count;
    unsigned planes;
    void *claimed; /* memory for the first layer, until a worker clears it */
    lr_value_index values[LR_WORDS];
} lr_count_strip;

typedef struct {
    lr_accumulator base;
    lr_bins bins;
    lr_spread *spreads;
    size_t edge_layers;
    size_t most_values; /* that are numbered; 0 if none are */
    size_t strip_count;
    lr_count_strip *strips;
} lr_counts;

extern const lr_accumulator_kind lr_counts_kind;

/* An upper bound for fixed edges, and a guess where the data decide the number of bins. */
size_t lr_counts_bytes_per_sample(const lr_target *target, lr_bins bins, size_t traces);

/* out[i * classes + class] = the counts of sample + i in a layer. `count` is 1 or LR_UNSLICED, and
 * divides `sample`. */
void lr_counts_unslice(const lr_counts *counts, const lr_kernels *kernels, size_t sample,
                       size_t count, size_t layer, size_t partition, lr_bin_counts *out);

/* Gives the strip all the layers and planes that its values and the class sizes need. */
lr_status lr_counts_make_room(lr_counts *counts, size_t strip, lr_error *error);

void lr_counts_write(const lr_accumulator *base, lr_writer *state);
lr_status lr_counts_merge(lr_accumulator *base, lr_reader *state, size_t traces,
                          const size_t *class_sizes, lr_error *error);

#endif
