/* The stage that leaves out the samples between the windows. It follows alignment, which needs
 * whole traces. To all that comes later, the windows are one short trace. */
#include "stages/windows.h"

#include "base/chunks.h"
#include "base/error.h"
#include "base/matrix.h"
#include "base/memory.h"
#include "base/range.h"
#include "base/sizes.h"
#include "stages/stage.h"

#include <stdlib.h>
#include <string.h>

static int by_begin(const void *a, const void *b)
{
    const lr_range *one = a, *other = b;
    return (one->begin > other->begin) - (one->begin < other->begin);
}

lr_status lr_windows_resolve(const lr_source *traces, lr_range *samples, lr_windows *windows,
                             lr_error *error)
{
    if (windows->count == 0) {
        return LR_OK;
    }
    if (windows->count > LR_MAX_WINDOWS) {
        return LR_FAIL(error, LR_BAD_ARGUMENT, "%zu windows are more than the limit of %d",
                       windows->count, LR_MAX_WINDOWS);
    }
    lr_range *items = windows->items;
    qsort(items, windows->count, sizeof *items, by_begin);
    size_t count = 0;
    for (size_t i = 0; i < windows->count; i++) {
        LR_TRY(lr_range_resolve(traces->name, "samples", traces->columns, &items[i], error));
        lr_range used = {lr_max(items[i].begin, samples->begin),
                         lr_min(items[i].end, samples->end)};
        if (used.begin >= used.end) {
            return LR_FAIL(error, LR_BAD_ARGUMENT, "the window %zu:%zu is outside samples %zu:%zu",
                           items[i].begin, items[i].end, samples->begin, samples->end);
        }
        if (count && used.begin <= items[count - 1].end) {
            items[count - 1].end = lr_max(items[count - 1].end, used.end);
        } else {
            items[count++] = used;
        }
    }
    *samples = (lr_range){items[0].begin, items[count - 1].end};
    windows->count = count > 1 ? count : 0;
    return LR_OK;
}

size_t lr_windows_length(const lr_windows *windows)
{
    size_t length = 0;
    for (size_t i = 0; i < windows->count; i++) {
        length += lr_range_length(windows->items[i]);
    }
    return length;
}

size_t lr_windows_nearest(const lr_windows *windows, size_t sample)
{
    const lr_range *window = windows->items, *last = window + windows->count - 1;
    while (window < last && 2 * sample >= window->end + window[1].begin) {
        window++;
    }
    return lr_min(lr_max(sample, window->begin), window->end - 1);
}

/* One part's share of a block. */
typedef struct {
    const lr_window_source *source;
    size_t first_sample;
    char *out;
    size_t stride;
} transfer;

static lr_status place_rows(void *user, lr_matrix chunk, size_t first_row, lr_error *error)
{
    transfer *self = user;
    if (self->source->checked) {
        LR_TRY(lr_chunk_check(self->source->inner, chunk, first_row, self->first_sample, 1, error));
    }
    size_t row_bytes = chunk.columns * lr_type_size(chunk.type);
    for (size_t row = 0; row < chunk.rows; row++, self->out += self->stride) {
        memcpy(self->out, lr_matrix_row(chunk, row), row_bytes);
    }
    return LR_OK;
}

static lr_status read_windows(lr_source *source, lr_range rows, lr_range columns, void *out,
                              lr_error *error)
{
    const lr_window_source *self = (const lr_window_source *)source;
    size_t size = lr_type_size(source->type), first = 0;
    char *next = out;
    for (const lr_range *part = self->parts; first < columns.end; part++) {
        lr_range own = lr_range_within(columns, first, lr_range_length(*part));
        lr_range samples = {part->begin + own.begin, part->begin + own.end};
        size_t width = lr_range_length(own);
        if (width) {
            transfer job = {self, samples.begin, next, lr_range_length(columns) * size};
            LR_TRY(lr_read_chunks(self->inner, rows, samples, lr_chunk_rows(source, width), NULL,
                                  place_rows, &job, error));
        }
        next += width * size;
        first += lr_range_length(*part);
    }
    return LR_OK;
}

static lr_window_source side_by_side(lr_source *traces, const lr_windows *windows)
{
    lr_window_source self = {{traces->name, traces->type, traces->rows, lr_windows_length(windows),
                              .read = read_windows},
                             traces,
                             .count = windows->count};
    memcpy(self.parts, windows->items, windows->count * sizeof *self.parts);
    return self;
}

lr_window_source lr_windows_first(lr_source *traces, const lr_windows *windows)
{
    lr_window_source self = side_by_side(traces, windows);
    const lr_range *items = windows->items;
    self.source.columns = traces->columns;
    self.parts[self.count++] = (lr_range){items[windows->count - 1].end, traces->columns};
    for (size_t i = 0; i < windows->count; i++) {
        self.parts[self.count++] = (lr_range){i ? items[i - 1].end : 0, items[i].begin};
    }
    return self;
}

size_t lr_window_source_column(const lr_window_source *self, size_t column)
{
    const lr_range *part = self->parts;
    for (; part + 1 < self->parts + self->count && column >= lr_range_length(*part); part++) {
        column -= lr_range_length(*part);
    }
    return part->begin + column;
}

typedef struct {
    lr_window_source traces;
    double *fill;
} windowing;

static lr_sample_pair locate(const void *state, size_t column)
{
    size_t inner = lr_window_source_column(&((const windowing *)state)->traces, column);
    return (lr_sample_pair){inner, inner};
}

static lr_status open_windows(lr_view *view, const lr_stage_request *request, lr_error *error)
{
    if (view->windows.count == 0) {
        return LR_OK;
    }
    windowing *self = view->state;
    self->traces = side_by_side(view->set.traces, &view->windows);
    self->traces.checked = true;
    size_t columns = self->traces.source.columns;
    LR_TRY(lr_view_reserve(view, columns * sizeof(double) + LR_CHUNK_BYTES, request->resources,
                           error));
    if (view->fill) {
        self->fill = lr_allocate(columns, sizeof *self->fill);
        if (!self->fill) {
            return LR_OUT_OF_MEMORY(error);
        }
        for (size_t i = 0; i < columns; i++) {
            self->fill[i] = view->fill[locate(self, i).first];
        }
    }
    view->set.traces = &self->traces.source;
    view->samples = (lr_range){0, columns};
    view->windows.count = 0;
    view->fill = self->fill;
    view->locate = locate;
    return LR_OK;
}

static void close_windows(void *state)
{
    free(((windowing *)state)->fill);
}

const lr_stage lr_windows_stage = {1, sizeof(windowing), .open = open_windows,
                                   .close = close_windows};
