/* Hands chosen samples of a set to parallel tasks, a batch of rows at a time. */
#ifndef LR_ATTACKS_TEMPLATE_STREAM_H
#define LR_ATTACKS_TEMPLATE_STREAM_H

#include "stats/selection.h"

typedef struct {
    size_t rows, width;
    const double *values; /* (rows, width), less the stream's origin */
    size_t first_row;
    lr_matrix texts;
    lr_matrix traces; /* as they are stored, from `first_sample` on */
    size_t first_sample;
} lr_stream_batch;

enum { LR_STREAM_ROWS = 1024 }; /* the most in a batch */
enum { LR_LONGEST_COLUMN = 256 };

typedef lr_status lr_stream_task(void *shared, const lr_stream_batch *batch, size_t index,
                                 lr_error *error);

typedef struct {
    lr_selection selection;
    const size_t *columns; /* counted in the whole trace */
    size_t width;
    double *origin; /* receives the first trace, whose removal keeps a large offset out of sums */
    lr_stream_task *task;
    size_t task_count;
    void *shared;
    const size_t *lengths; /* optional: each column is the sum of so many samples from there on */
    lr_range stored;       /* optional: samples that a batch's `traces` must hold */
} lr_stream;

/* Takes a quarter of the memory limit. */
lr_status lr_stream_run(const lr_stream *stream, const lr_resources *resources, lr_error *error);

#endif
