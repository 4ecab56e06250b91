/* A batch of traces, cut into chunks of a tile's height, with each chunk's rows sorted by class. */
#ifndef LR_STATS_BATCH_H
#define LR_STATS_BATCH_H

#include "kernels/kernels.h"
#include "stats/grouping.h"

typedef struct {
    const lr_grouping *grouping;
    lr_matrix traces, texts;
    lr_label *labels; /* (subkeys, rows) */
    size_t chunks;
    size_t list_length; /* of one chunk's sizes and rows in one partition */
    uint16_t *lists;    /* owns the labels too */
} lr_batch;

size_t lr_batch_most_rows(const lr_grouping *grouping, size_t memory);

lr_status lr_batch_sort(const lr_grouping *grouping, lr_matrix traces, lr_matrix texts,
                        const lr_resources *resources, lr_batch *batch, lr_error *error);
void lr_batch_free(lr_batch *batch);

static inline lr_label *lr_batch_labels(const lr_batch *batch, size_t subkey)
{
    return batch->labels + subkey * batch->texts.rows;
}

lr_range lr_batch_rows(const lr_batch *batch, size_t chunk);

/* Up to `width` of a chunk's samples, from `first` on. */
lr_matrix lr_batch_block(const lr_batch *batch, size_t chunk, size_t first, size_t width);

lr_partition lr_batch_partition(const lr_batch *batch, size_t chunk, size_t partition);

/* Adds to sizes[partition][class]. */
void lr_batch_add_sizes(const lr_batch *batch, size_t *sizes);

#endif
