#include "stages/warp.h"

#include "base/chunks.h"
#include "base/error.h"
#include "base/matrix.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "base/sizes.h"
#include "base/team.h"

#include <math.h>
#include <stdlib.h>

enum {
    FEWEST_PILOTS = 8,
    PILOT_SAMPLES = 1 << 20, /* long traces make a pilot of fewer */
    /* Beside the pilot: a worker's room and scratch (up to 116 bytes), the plan and the fill (44),
     * and a chunk of one trace (8). */
    BYTES_FOR_SAMPLE = 168,
};

/* To mean 0 and variance 1. What is not finite becomes 0. */
static void standardise(const double *values, size_t count, float *out)
{
    double sum = 0, squares = 0, finite = 0;
    for (size_t i = 0; i < count; i++) {
        sum += isfinite(values[i]) ? values[i] : 0;
        finite += isfinite(values[i]) != 0;
    }
    double mean = sum / fmax(finite, 1);
    for (size_t i = 0; i < count; i++) {
        squares += isfinite(values[i]) ? (values[i] - mean) * (values[i] - mean) : 0;
    }
    double factor = sqrt(finite / squares);
    for (size_t i = 0; i < count; i++) {
        double value = (values[i] - mean) * factor;
        out[i] = isfinite(value) ? (float)value : 0;
    }
}

static size_t pilot_count(const lr_view *view)
{
    size_t affordable = lr_max(FEWEST_PILOTS, PILOT_SAMPLES / view->set.traces->columns);
    return lr_min(lr_range_length(view->traces), lr_min(LR_WARP_PILOT, affordable));
}

size_t lr_warp_pilot_row(const lr_view *view, const lr_warp_pilot *pilot, size_t index)
{
    /* A prime above LR_WARP_PILOT shuffles the parts, so that the first few are spread out too. The
     * first is in the middle, as a capture's first trace is often odd. */
    size_t part = (37 * index + pilot->count / 2) % pilot->count;
    return view->traces.begin +
           lr_even_part(lr_range_length(view->traces), pilot->count, part).begin;
}

lr_status lr_warp_pilot_read(const lr_view *view, lr_warp_pilot *pilot, lr_error *error)
{
    lr_source *source = view->set.traces;
    size_t length = source->columns, count = pilot_count(view);
    *pilot = (lr_warp_pilot){count, length, lr_allocate(count * length, sizeof(float))};
    double *values = lr_allocate(2 * length, sizeof *values);
    lr_status status = values && pilot->traces ? LR_OK : LR_OUT_OF_MEMORY(error);
    for (size_t i = 0; i < count && status == LR_OK; i++) {
        size_t row = lr_warp_pilot_row(view, pilot, i);
        lr_matrix trace;
        status = lr_view_or_read(source, (lr_range){row, row + 1}, (lr_range){0, length},
                                 values + length, &trace, error);
        if (status == LR_OK) {
            lr_to_doubles(trace.data, trace.type, length, values);
            standardise(values, length, lr_warp_pilot_trace(pilot, i));
        }
    }
    free(values);
    return status;
}

lr_status lr_warp_check_memory(const lr_view *view, const lr_resources *resources, lr_error *error)
{
    const lr_source *traces = view->set.traces;
    if (traces->columns > LR_LONGEST_WARPED) {
        return LR_FAIL(error, LR_NO_MEMORY, "%s: %s takes traces of at most %d samples",
                       traces->name, view->option.text, LR_LONGEST_WARPED);
    }
    size_t limit = lr_memory_limit(resources);
    LR_TRY(lr_team_least(resources, &limit, error));
    size_t needed = view->memory + LR_CHUNK_BYTES +
                    traces->columns * (BYTES_FOR_SAMPLE + pilot_count(view) * sizeof(float));
    return needed <= limit / 2
               ? LR_OK
               : LR_FAIL(error, LR_NO_MEMORY, "%s: too little memory: %s needs %zu MiB",
                         traces->name, view->option.text, (needed >> 19) + 1);
}

/* A worker's arrays. */
typedef struct {
    void *scratch;
    double *trace, *warped;
    float *standardised;
    int32_t *path;
} room;

static size_t whole_lines(size_t bytes)
{
    return lr_divide_up(bytes, 64) * 64;
}

static size_t room_bytes(const lr_warp *self)
{
    return whole_lines(self->method.scratch_bytes) +
           whole_lines(self->inner->columns * (sizeof(double) + sizeof(float)) +
                       self->method.columns * sizeof(double) +
                       self->method.path_words * sizeof(int32_t));
}

static room room_of(const lr_warp *self, unsigned worker)
{
    char *start = self->rooms + worker * room_bytes(self);
    room own = {start, .trace = (double *)(start + whole_lines(self->method.scratch_bytes))};
    own.warped = own.trace + self->inner->columns;
    own.standardised = (float *)(own.warped + self->method.columns);
    own.path = (int32_t *)(own.standardised + self->inner->columns);
    return own;
}

static int32_t *stored_path(const lr_warp *self, size_t row)
{
    return self->paths + (row - self->stored.begin) * self->method.path_words;
}

/* Leaves the trace in the room. */
static lr_shift_range find_path(const lr_warp *self, lr_matrix chunk, size_t row, room own,
                                int32_t *path)
{
    lr_to_doubles(lr_matrix_row(chunk, row), chunk.type, chunk.columns, own.trace);
    standardise(own.trace, chunk.columns, own.standardised);
    return self->method.find(self->method.plan, own.standardised, own.scratch, path);
}

typedef struct {
    const lr_warp *warp;
    lr_range columns;
    size_t first_sample; /* of the chunks */
    char *out;
} transfer;

static lr_status warp_rows(void *user, lr_matrix chunk, size_t first_row, lr_error *error)
{
    (void)error;
    transfer *self = user;
    const lr_warp *warp = self->warp;
    const lr_warp_method *method = &warp->method;
    room own = room_of(warp, 0);
    size_t width = lr_range_length(self->columns);
    const double *fill = warp->fill + self->columns.begin;
    for (size_t row = 0; row < chunk.rows; row++) {
        const int32_t *path = own.path;
        if (first_row + row < warp->stored.end) {
            path = stored_path(warp, first_row + row);
            lr_range span = method->span(method->plan, path, self->columns);
            if (span.begin < span.end) {
                lr_to_doubles((const char *)lr_matrix_row(chunk, row) +
                                  (span.begin - self->first_sample) * lr_type_size(chunk.type),
                              chunk.type, lr_range_length(span), own.trace + span.begin);
            }
        } else {
            find_path(warp, chunk, row, own, own.path);
        }
        method->apply(method->plan, path, own.trace, self->columns, own.warped);
        for (size_t i = 0; i < width; i++) {
            own.warped[i] = isfinite(own.warped[i]) ? own.warped[i] : fill[i];
        }
        lr_from_doubles(own.warped, width, warp->source.type, self->out);
        self->out += width * lr_type_size(warp->source.type);
    }
    return LR_OK;
}

static lr_status read_warped(lr_source *source, lr_range rows, lr_range columns, void *out,
                             lr_error *error)
{
    const lr_warp *self = (const lr_warp *)source;
    lr_range samples = {0, self->inner->columns};
    if (rows.end <= self->stored.end) {
        samples = (lr_range){samples.end - 1, 0};
        for (size_t row = rows.begin; row < rows.end; row++) {
            lr_range span = self->method.span(self->method.plan, stored_path(self, row), columns);
            if (span.begin < span.end) {
                samples =
                    (lr_range){lr_min(samples.begin, span.begin), lr_max(samples.end, span.end)};
            }
        }
        samples.end = lr_max(samples.end, samples.begin + 1);
    }
    return lr_read_chunks(self->inner, rows, samples,
                          lr_chunk_rows(self->inner, lr_range_length(samples)), NULL, warp_rows,
                          &(transfer){self, columns, samples.begin, out}, error);
}

/* Of the values that a column has. */
typedef struct {
    double sum, count, least, greatest;
} column_sum;

static void join_sums(void *into, const void *from, size_t count)
{
    column_sum *all = into;
    for (const column_sum *one = from; count > 0; all++, one++, count--) {
        *all = (column_sum){all->sum + one->sum, all->count + one->count,
                            one->least < all->least ? one->least : all->least,
                            one->greatest > all->greatest ? one->greatest : all->greatest};
    }
}

/* The first reading, which finds the paths and adds up the columns. */
typedef struct {
    lr_warp *warp;
    lr_windows windows; /* in use, and so refused if they are bad */
    lr_resources resources;
    lr_matrix chunk;
    size_t first_row;
    int32_t *paths; /* of the chunk's rows that are not stored */
    lr_shift_range *shifts;
    column_sum *sums;
} first_pass;

static int32_t *path_in_chunk(const first_pass *self, size_t row)
{
    const lr_warp *warp = self->warp;
    return self->first_row + row < warp->stored.end ? stored_path(warp, self->first_row + row)
                                                    : self->paths + row * warp->method.path_words;
}

static lr_status find_one(void *shared, size_t row, unsigned worker, lr_error *error)
{
    (void)error;
    first_pass *self = shared;
    self->shifts[row] = find_path(self->warp, self->chunk, row, room_of(self->warp, worker),
                                  path_in_chunk(self, row));
    return LR_OK;
}

static void join_shifts(void *into, const void *from, size_t count)
{
    lr_shift_range *all = into;
    for (const lr_shift_range *one = from; count > 0; one++, count--) {
        all->least = one->least < all->least ? one->least : all->least;
        all->greatest = one->greatest > all->greatest ? one->greatest : all->greatest;
    }
}

static lr_status find_chunk(void *user, lr_matrix chunk, size_t first_row, lr_error *error)
{
    first_pass *self = user;
    lr_warp *warp = self->warp;
    const lr_warp_method *method = &warp->method;
    for (size_t i = 0; i < self->windows.count; i++) {
        lr_range used = self->windows.items[i];
        LR_TRY(lr_chunk_check(warp->inner, lr_matrix_block(chunk, (lr_range){0, chunk.rows}, used),
                              first_row, used.begin, 1, error));
    }
    self->chunk = chunk;
    self->first_row = first_row;
    LR_TRY(lr_parallel(&self->resources, chunk.rows, find_one, self, error));
    join_shifts(&warp->shifts, self->shifts, chunk.rows);
    /* On one thread, so that the sums round alike on any number. */
    room own = room_of(warp, 0);
    for (size_t row = 0; row < chunk.rows; row++) {
        lr_to_doubles(lr_matrix_row(chunk, row), chunk.type, chunk.columns, own.trace);
        method->apply(method->plan, path_in_chunk(self, row), own.trace,
                      (lr_range){0, method->columns}, own.warped);
        for (size_t i = 0; i < method->columns; i++) {
            double value = own.warped[i];
            if (isfinite(value)) {
                join_sums(&self->sums[i], &(column_sum){value, 1, value, value}, 1);
            }
        }
    }
    return LR_OK;
}

/* A missing sample takes the mean of the traces that have it, which adds nothing to any
 * covariance. */
static lr_status find_paths(first_pass *self, lr_range rows, size_t chunk_rows,
                            const lr_resources *resources, lr_error *error)
{
    lr_warp *warp = self->warp;
    size_t columns = warp->method.columns, path_bytes = warp->method.path_words * sizeof(int32_t);
    for (size_t i = 0; i < columns; i++) {
        self->sums[i] = (column_sum){0, 0, INFINITY, -INFINITY};
    }
    LR_TRY(lr_read_chunks(warp->inner, lr_team_share(resources, rows),
                          (lr_range){0, warp->inner->columns}, chunk_rows, resources, find_chunk,
                          self, error));
    LR_TRY(
        lr_team_unite(resources, warp->paths, lr_range_length(warp->stored) * path_bytes, error));
    LR_TRY(lr_team_combine(resources, &warp->shifts, 1, sizeof warp->shifts, join_shifts, error));
    LR_TRY(lr_team_combine(resources, self->sums, columns, sizeof *self->sums, join_sums, error));
    for (size_t i = 0; i < columns; i++) {
        /* Rounding must not make a constant column vary. */
        column_sum all = self->sums[i];
        warp->fill[i] = all.count ? fmin(fmax(all.sum / all.count, all.least), all.greatest) : 0;
    }
    return LR_OK;
}

lr_status lr_warp_open(lr_warp *self, lr_warp_method method, lr_view *view,
                       const lr_resources *resources, lr_error *error)
{
    lr_source *inner = view->set.traces;
    lr_type real = lr_type_size(inner->type) <= 2 || inner->type == LR_F32 ? LR_F32 : LR_F64;
    *self = (lr_warp){{inner->name, real, inner->rows, method.columns, .read = read_warped},
                      inner,
                      method,
                      .fill = lr_allocate(method.columns, sizeof(double))};
    size_t path_bytes = method.path_words * sizeof(int32_t);
    size_t row_bytes =
        inner->columns * lr_type_size(inner->type) + path_bytes + sizeof(lr_shift_range);
    LR_TRY(lr_view_reserve(view,
                           method.columns * (sizeof(double) + sizeof(column_sum)) +
                               room_bytes(self) + lr_max(row_bytes, LR_CHUNK_BYTES),
                           resources, error));
    /* The paths leave half of what remains to later stages. The other workers borrow from the job,
     * which has not begun. */
    size_t half = lr_memory_limit(resources) / 2;
    size_t stored = lr_min(lr_range_length(view->traces), (half - view->memory) / 2 / path_bytes);
    LR_TRY(lr_team_least(resources, &stored, error));
    LR_TRY(lr_view_reserve(view, stored * path_bytes, resources, error));
    self->stored = (lr_range){view->traces.begin, view->traces.begin + stored};
    unsigned workers =
        lr_worker_count(resources, lr_min(lr_range_length(view->traces),
                                          1 + half / (room_bytes(self) + row_bytes)));
    self->paths = lr_allocate_zeroed(stored, path_bytes);
    self->rooms = lr_allocate(workers, room_bytes(self));
    size_t chunk_rows = lr_max(workers, LR_CHUNK_BYTES / row_bytes);
    first_pass pass = {self,
                       lr_view_windows(view),
                       lr_team_apart(resources),
                       .paths = lr_allocate(chunk_rows, path_bytes),
                       .shifts = lr_allocate(chunk_rows, sizeof(lr_shift_range)),
                       .sums = lr_allocate(method.columns, sizeof(column_sum))};
    pass.resources.threads = workers;
    lr_status status =
        self->fill && self->paths && self->rooms && pass.paths && pass.shifts && pass.sums
            ? find_paths(&pass, view->traces, chunk_rows, resources, error)
            : LR_OUT_OF_MEMORY(error);
    free(pass.paths);
    free(pass.shifts);
    free(pass.sums);
    LR_TRY(status);
    free(self->rooms);
    self->rooms = lr_allocate(1, room_bytes(self));
    view->set.traces = &self->source;
    view->fill = self->fill;
    return self->rooms ? LR_OK : LR_OUT_OF_MEMORY(error);
}

void lr_warp_free(lr_warp *self)
{
    free(self->paths);
    free(self->fill);
    free(self->rooms);
}
