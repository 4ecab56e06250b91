/* Streams a set, and hands each subkey the values at its own points. */
#ifndef LR_ATTACKS_TEMPLATE_BLOCKS_H
#define LR_ATTACKS_TEMPLATE_BLOCKS_H

#include "attacks/template/points.h"

/* A few traces, which stay in the cache. */
typedef struct {
    size_t subkey;
    size_t first, rows; /* the first counts from the start of the selection */
    const lr_label *labels;
    /* The first trace of the selection. Taking it off keeps a large offset out of sums. */
    const double *origin;
    const double *values; /* less the origin; zeros fill each row up to the stride */
    size_t stride;        /* lr_product_stride() of the points */
} lr_block;

/* A subkey gets its blocks in order. Different subkeys get theirs at the same time. */
typedef void lr_block_task(void *shared, const lr_block *block);

lr_status lr_blocks_stream(const lr_points *points, const lr_target *target, lr_selection selection,
                           lr_block_task *task, void *shared, const lr_resources *resources,
                           lr_error *error);

#endif
