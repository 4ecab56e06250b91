#include "attacks/pair_windows.h"

#include "base/chunks.h"
#include "base/error.h"
#include "base/matrix.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "base/sizes.h"
#include "kernels/pairs.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Rounding then adds 1/3072 to a variance of 1, and only what lies 8 deviations out is clipped.
 * Neither can raise a false alarm, as the codes depend on the traces alone. */
enum { CODES_IN_A_DEVIATION = 16 };

typedef struct {
    const lr_pair_scan *scan;
    size_t rows, windows;
    double *origins, *samples;
    float *sums; /* (rows, windows) */
    int8_t *codes;
    lr_kernels kernels;
    lr_resources resources; /* for loading */
    lr_matrix chunk;
    size_t done; /* rows before that */
} coding;

/* A worker's samples and their sums, in lines of its own. */
static size_t room_for(size_t length)
{
    return lr_divide_up(2 * length, LR_PANEL) * LR_PANEL;
}

size_t lr_tile_stride(const lr_pair_scan *scan)
{
    return lr_divide_up(scan->tile, LR_PAIR_BLOCK) * LR_PAIR_BLOCK;
}

/* A window is one or two runs of `stride` samples. `samples` has room for twice its length. */
static void sum_windows(const coding *self, double *samples, size_t length, float *out)
{
    size_t stride = lr_window_stride(self->scan->width);
    for (size_t run = 1; run < stride; run *= 2, samples += length, length /= 2) {
        for (size_t i = 0; i < length / 2; i++) {
            samples[length + i] = samples[2 * i] + samples[2 * i + 1];
        }
    }
    bool overlap = stride < self->scan->width;
    for (size_t i = 0; i < self->windows; i++) {
        out[i] = (float)(overlap ? samples[i] + samples[i + 1] : samples[i]);
    }
}

/* Each sample is taken from the first trace's, so that single precision holds what is left. */
static lr_status load_rows(void *shared, size_t index, unsigned worker, lr_error *error)
{
    (void)error;
    const coding *self = shared;
    size_t length = self->chunk.columns;
    double *samples = self->samples + worker * room_for(length);
    lr_range rows = lr_even_part(self->chunk.rows, self->resources.threads, index);
    for (size_t row = rows.begin; row < rows.end; row++) {
        self->kernels.widen_rows(lr_matrix_rows(self->chunk, (lr_range){row, row + 1}),
                                 self->origins, samples, 0);
        sum_windows(self, samples, length, self->sums + (self->done + row) * self->windows);
    }
    return LR_OK;
}

static lr_status load_chunk(void *user, lr_matrix chunk, size_t first_row, lr_error *error)
{
    coding *self = user;
    self->chunk = chunk;
    self->done = first_row - self->scan->rows.begin;
    if (self->done == 0) {
        lr_to_doubles(chunk.data, chunk.type, chunk.columns, self->origins);
    }
    return lr_parallel(&self->resources, self->resources.threads, load_rows, self, error);
}

static lr_status code_tile(void *shared, size_t tile, unsigned worker, lr_error *error)
{
    (void)worker, (void)error;
    const coding *self = shared;
    size_t first = tile * self->scan->tile, width = lr_min(self->scan->tile, self->windows - first);
    double totals[LR_PAIR_TILE] = {0}, squares[LR_PAIR_TILE] = {0};
    for (size_t row = 0; row < self->rows; row++) {
        const float *sums = self->sums + row * self->windows + first;
        for (size_t i = 0; i < width; i++) {
            totals[i] += sums[i];
            squares[i] += (double)sums[i] * sums[i];
        }
    }
    float means[LR_PAIR_TILE], scales[LR_PAIR_TILE];
    for (size_t i = 0; i < width; i++) {
        double mean = totals[i] / (double)self->rows;
        double variance = squares[i] / (double)self->rows - mean * mean;
        means[i] = (float)mean;
        scales[i] = variance > 0 ? (float)(CODES_IN_A_DEVIATION / sqrt(variance)) : 0;
    }
    size_t stride = lr_tile_stride(self->scan);
    for (size_t row = 0; row < self->rows; row++) {
        const float *sums = self->sums + row * self->windows + first;
        int8_t *codes = self->codes + (tile * self->rows + row) * stride;
        for (size_t i = 0; i < width; i++) {
            /* Above 0 the cast rounds down. A NaN, from sums past float's range, ends at 0. */
            float raised = (sums[i] - means[i]) * scales[i] + (LR_GREATEST_CODE + 0.5F);
            raised = raised > 0 ? raised : 0;
            raised = raised < 2 * LR_GREATEST_CODE ? raised : 2 * LR_GREATEST_CODE;
            codes[i] = (int8_t)((int)raised - LR_GREATEST_CODE);
        }
        memset(codes + width, 0, stride - width);
    }
    return LR_OK;
}

lr_status lr_code_windows(const lr_pair_scan *scan, size_t region, const lr_resources *resources,
                          int8_t **codes, lr_error *error)
{
    lr_range samples = scan->regions[region];
    size_t length = lr_range_length(samples);
    coding self = {scan, lr_range_length(scan->rows),
                   .windows = lr_window_count(samples, scan->width), .kernels = lr_kernels_in_use(),
                   .resources = lr_copy_resources(resources)};
    size_t chunk_rows = lr_chunk_rows(scan->traces, length);
    /* A worker takes 16 bytes a sample, so it should have as many rows. */
    self.resources.threads = lr_worker_count(resources, lr_min(chunk_rows, self.rows) / 16);
    size_t tiles = lr_divide_up(self.windows, scan->tile);
    self.origins =
        lr_allocate(room_for(length), (1 + self.resources.threads) * sizeof *self.origins);
    self.sums = lr_allocate(self.rows, self.windows * sizeof *self.sums);
    *codes = self.codes = lr_allocate(self.rows, tiles * lr_tile_stride(scan));
    lr_status status = self.origins && self.sums && self.codes ? LR_OK : LR_OUT_OF_MEMORY(error);
    if (status == LR_OK) {
        self.samples = self.origins + room_for(length);
        status = lr_read_chunks(scan->traces, scan->rows, samples, chunk_rows, resources,
                                load_chunk, &self, error);
    }
    if (status == LR_OK) {
        status = lr_parallel(resources, tiles, code_tile, &self, error);
    }
    free(self.origins);
    free(self.sums);
    return status;
}
