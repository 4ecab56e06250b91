/* A batch of traces, cut into chunks of a tile's height, with each chunk's rows sorted by class. */
#ifndef LR_STATS_BATCH_H
#define LR_STATS_BATCH_H

#include "kernels/kernels.h"
#include "targets/target.h"

/* Several ways (partitions) to put the traces into classes by their texts. */
typedef struct {
    size_t partitions, classes;
    void (*classify)(const lr_target *target, size_t partition, lr_matrix texts, uint8_t *classes);
    const lr_target *target;
} lr_grouping;

/* One partition for each subkey, and one class for each value of its text part. */
lr_grouping lr_grouping_by_text(const lr_target *target);

typedef struct {
    lr_grouping grouping;
    lr_matrix traces, texts;
    size_t chunks;
    size_t list_length; /* of one chunk's sizes and rows in one partition */
    uint16_t *lists;
} lr_batch;

size_t lr_batch_most_rows(lr_grouping grouping);

lr_status lr_batch_sort(lr_grouping grouping, lr_matrix traces, lr_matrix texts,
                        const lr_resources *resources, lr_batch *batch, lr_error *error);
void lr_batch_free(lr_batch *batch);

/* Up to `width` of a chunk's samples, from `first` on. */
lr_matrix lr_batch_block(const lr_batch *batch, size_t chunk, size_t first, size_t width);

/* For the tile of that chunk whose samples start at `first`. */
lr_partition lr_batch_partition(const lr_batch *batch, size_t chunk, size_t first,
                                size_t partition);

/* Adds to sizes[partition][class]. */
void lr_batch_add_sizes(const lr_batch *batch, size_t *sizes);

#endif
