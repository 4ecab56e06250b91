/* The stage for oversampled traces, where a leak is spread thinly over many samples. Each column is
 * the mean of a window of samples. Windows start a quarter of their width apart, so a leak of that
 * width shares at least seven eighths of its samples with one of them. */
#include "base/chunks.h"
#include "base/error.h"
#include "base/matrix.h"
#include "base/memory.h"
#include "base/sizes.h"
#include "kernels/kernels.h"
#include "stages/stage.h"

#include <stdio.h>
#include <stdlib.h>

/* For each setting but the first. A leak within a factor of 2 of a width keeps half the best ratio
 * of signal to noise. */
static const size_t WIDTHS[] = {4, 16, 64};

typedef struct {
    lr_source source;
    lr_source *inner;
    size_t first, width, stride; /* in the inner view's samples */
    lr_kernels kernels;
} smoothing;

static lr_sample_pair locate(const void *state, size_t column)
{
    const smoothing *self = state;
    size_t middle = self->first + column * self->stride + self->width / 2;
    return (lr_sample_pair){middle, middle};
}

static bool kernel_takes(size_t width)
{
    return width >= 4 && width <= LR_WIDEST_MEAN && (width & (width - 1)) == 0;
}

typedef struct {
    const smoothing *smoothing;
    size_t first_sample, count;
    double *room; /* for two rows of the chunk */
    char *out;
} transfer;

static void plain_means(const smoothing *self, const double *values, size_t count, double *means)
{
    for (size_t i = 0; i < count; i++, values += self->stride) {
        double sum = 0;
        for (size_t j = 0; j < self->width; j++) {
            sum += values[j];
        }
        means[i] = sum / (double)self->width;
    }
}

static lr_status smooth_rows(void *user, lr_matrix chunk, size_t first_row, lr_error *error)
{
    transfer *self = user;
    const smoothing *stage = self->smoothing;
    LR_TRY(lr_chunk_check(stage->inner, chunk, first_row, self->first_sample, 1, error));
    lr_type type = stage->source.type == LR_F32 ? chunk.type : LR_F64;
    for (size_t row = 0; row < chunk.rows; row++) {
        const void *values = lr_matrix_row(chunk, row);
        if (type != chunk.type) {
            lr_to_doubles(values, chunk.type, chunk.columns, self->room + chunk.columns);
            values = self->room + chunk.columns;
        }
        if (kernel_takes(stage->width)) {
            stage->kernels.moving_means(values, type, stage->stride, self->count, self->room,
                                        self->out);
        } else {
            plain_means(stage, values, self->count, (double *)self->out);
        }
        self->out += self->count * lr_type_size(stage->source.type);
    }
    return LR_OK;
}

static lr_status read_smoothed(lr_source *source, lr_range rows, lr_range columns, void *out,
                               lr_error *error)
{
    const smoothing *self = (const smoothing *)source;
    lr_range samples = {self->first + columns.begin * self->stride,
                        self->first + (columns.end - 1) * self->stride + self->width};
    size_t length = lr_range_length(samples);
    transfer job = {self, samples.begin, lr_range_length(columns),
                    lr_allocate(length, 2 * sizeof(double)), out};
    if (!job.room) {
        return LR_OUT_OF_MEMORY(error);
    }
    lr_status status =
        lr_read_chunks(self->inner, rows, samples, lr_chunk_rows(self->inner, length), NULL,
                       smooth_rows, &job, error);
    free(job.room);
    return status;
}

static lr_status open_smoothing(lr_view *view, const lr_stage_request *request, lr_error *error)
{
    lr_source *inner = view->set.traces;
    size_t *width = &view->facts.options.smooth, samples = lr_range_length(view->samples);
    if (request->setting) {
        bool undone = *width > 1 && request->gated && request->setting == 1;
        view->redundant = *width ? !undone : WIDTHS[request->setting - 1] > samples;
        *width = *width ? 0 : WIDTHS[request->setting - 1];
    }
    if (view->redundant || *width <= 1) {
        return LR_OK;
    }
    if (*width > samples) {
        return LR_FAIL(error, LR_BAD_INPUT, "%s: --smooth %zu is more than the %zu samples in use",
                       inner->name, *width, samples);
    }
    snprintf(view->name.text, sizeof view->name.text, "smooth %zu", *width);
    snprintf(view->option.text, sizeof view->option.text, "--smooth %zu", *width);
    LR_TRY(lr_view_reserve(view, 3 * samples * sizeof(double) + LR_CHUNK_BYTES, request->resources,
                           error));
    /* A mean has more digits than its samples. Float32 has room for those of 16-bit ones. */
    bool narrow = lr_view_recorded(view)->set.traces->type <= LR_U16 && kernel_takes(*width) &&
                  (inner->type <= LR_U16 || inner->type == LR_F32);
    size_t stride = lr_max(1, *width / 4), columns = (samples - *width) / stride + 1;
    smoothing *self = view->state;
    *self = (smoothing){
        {inner->name, narrow ? LR_F32 : LR_F64, inner->rows, columns, .read = read_smoothed},
        inner,
        view->samples.begin,
        *width,
        stride,
        lr_kernels_in_use()};
    view->set.traces = &self->source;
    view->samples = (lr_range){0, columns};
    view->fill = NULL;
    view->locate = locate;
    return LR_OK;
}

const lr_stage lr_smooth_stage = {1 + LR_COUNT_OF(WIDTHS), sizeof(smoothing),
                                  .open = open_smoothing};
