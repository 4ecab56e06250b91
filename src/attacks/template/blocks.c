#include "attacks/template/blocks.h"

#include "base/error.h"
#include "base/matrix.h"
#include "base/memory.h"
#include "base/sizes.h"

#include <stdlib.h>

_Static_assert(LR_MAX_POI <= LR_PRODUCT_COLUMNS, "the kernel takes a block");

/* Single samples come straight from the traces. The points that are sums are the stream's columns,
 * so that one which subkeys share is added up once. */
typedef struct {
    const lr_points *points;
    const lr_target *target;
    lr_stream stream;
    lr_kernels kernels;
    lr_block_task *task;
    void *shared;
    double (*origins)[LR_MAX_POI];
} streaming;

static void take_origin(const streaming *self, const lr_stream_batch *batch, size_t subkey)
{
    const lr_subkey_points *own = &self->points->of[subkey];
    size_t size = lr_type_size(batch->traces.type);
    for (size_t i = 0; i < own->singles; i++) {
        size_t column = own->samples[i] - batch->first_sample;
        lr_to_doubles((const char *)batch->traces.data + column * size, batch->traces.type, 1,
                      &self->origins[subkey][i]);
    }
    for (size_t i = own->singles; i < self->points->count; i++) {
        self->origins[subkey][i] = self->stream.origin[own->places[i]];
    }
}

static void gather(const streaming *self, const lr_stream_batch *batch, lr_range rows,
                   const lr_block *block, double *values)
{
    const lr_subkey_points *own = &self->points->of[block->subkey];
    for (size_t begin = 0, end = 1; begin < own->singles; begin = end++) {
        while (end < own->singles && own->samples[end] == own->samples[end - 1] + 1) {
            end++;
        }
        size_t first = own->samples[begin] - batch->first_sample;
        self->kernels.widen_rows(
            lr_matrix_block(batch->traces, rows, (lr_range){first, first + end - begin}),
            block->origin + begin, values + begin, block->stride);
    }
    for (size_t row = 0; row < block->rows; row++) {
        const double *sums = batch->values + (rows.begin + row) * batch->width;
        for (size_t i = own->singles; i < self->points->count; i++) {
            values[row * block->stride + i] = sums[own->places[i]];
        }
    }
}

static lr_status hand_out(void *shared, const lr_stream_batch *batch, size_t subkey,
                          lr_error *error)
{
    const streaming *self = shared;
    const lr_selection *selection = &self->stream.selection;
    lr_status status = lr_target_check_texts(self->target, batch->texts, batch->first_row, error);
    if (status != LR_OK) {
        lr_error_prefix(error, "%s", selection->texts->name);
        return status;
    }
    lr_label labels[LR_STREAM_ROWS];
    lr_target_read_labels(self->target, subkey, batch->texts, labels);
    if (batch->first_row == selection->rows.begin) {
        take_origin(self, batch, subkey);
    }
    size_t stride = lr_product_stride(self->points->count);
    double *values = lr_allocate_zeroed(LR_PRODUCT_ROWS * stride, sizeof *values);
    if (!values) {
        return LR_OUT_OF_MEMORY(error);
    }
    for (size_t row = 0; row < batch->rows; row += LR_PRODUCT_ROWS) {
        lr_block block = {.subkey = subkey,
                          .first = batch->first_row - selection->rows.begin + row,
                          .rows = lr_min(LR_PRODUCT_ROWS, batch->rows - row),
                          .labels = labels + row,
                          .origin = self->origins[subkey],
                          .values = values,
                          .stride = stride};
        gather(self, batch, (lr_range){row, row + block.rows}, &block, values);
        self->task(self->shared, &block);
    }
    free(values);
    return LR_OK;
}

lr_status lr_blocks_stream(const lr_points *points, const lr_target *target, lr_selection selection,
                           lr_block_task *task, void *shared, const lr_resources *resources,
                           lr_error *error)
{
    size_t subkeys = target->info.subkeys;
    streaming self = {points,
                      target,
                      {.selection = selection,
                       .columns = points->columns,
                       .lengths = points->lengths,
                       .width = points->width,
                       .stored = points->span,
                       .origin = lr_allocate(points->width, sizeof(double)),
                       .task = hand_out,
                       .task_count = subkeys,
                       .shared = &self},
                      lr_kernels_in_use(),
                      task,
                      shared,
                      lr_allocate(subkeys, sizeof *self.origins)};
    lr_status status = self.stream.origin && self.origins
                           ? lr_stream_run(&self.stream, resources, error)
                           : LR_OUT_OF_MEMORY(error);
    free(self.stream.origin);
    free(self.origins);
    return status;
}
