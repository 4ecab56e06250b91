#include "attacks/pair_scan.h"

#include "attacks/pair_windows.h"
#include "base/blas.h"
#include "base/error.h"
#include "base/matrix.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "base/sizes.h"
#include "base/team.h"

#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum {
    TILE = LR_PAIR_TILE,
    BATCH = 256,         /* texts that are read at once */
    COPYING = 48,        /* a tile's row takes as long to copy and pack as so many products of it */
    SHARED_PRODUCTS = 2, /* the sums of the pairs' products and of their squares serve all probes */
};

size_t lr_window_stride(size_t width)
{
    return width <= 2 ? width : width / 2;
}

size_t lr_window_count(lr_range region, size_t width)
{
    size_t length = lr_range_length(region);
    return length < width ? 0 : (length - width) / lr_window_stride(width) + 1;
}

static bool is_one_region(const lr_pair_scan *scan)
{
    return scan->regions[0].begin == scan->regions[1].begin &&
           scan->regions[0].end == scan->regions[1].end;
}

static size_t windows_in(const lr_pair_scan *scan, size_t region)
{
    return lr_window_count(scan->regions[region], scan->width);
}

static size_t tiles_in(const lr_pair_scan *scan, size_t region)
{
    return lr_divide_up(windows_in(scan, region), scan->tile);
}

static size_t region_count(const lr_pair_scan *scan)
{
    return is_one_region(scan) ? 1 : 2;
}

/* Of the tiles that one is paired with. Near the end of a region, some of these do not exist. */
static size_t partners(const lr_pair_scan *scan)
{
    return is_one_region(scan) ? lr_min(scan->band, tiles_in(scan, 0) - 1) + 1 : tiles_in(scan, 1);
}

size_t lr_pair_scan_row_bytes(const lr_pair_scan *scan, size_t probes)
{
    size_t bytes = probes * sizeof(int16_t);
    for (size_t i = 0; i < region_count(scan); i++) {
        bytes += windows_in(scan, i) * sizeof(float) + tiles_in(scan, i) * lr_tile_stride(scan);
    }
    return bytes;
}

double lr_pair_scan_cost(const lr_pair_scan *scan, size_t probes)
{
    double tiles = (double)tiles_in(scan, 0), each = (double)partners(scan);
    double pairs = tiles * each - (is_one_region(scan) ? each * (each - 1) / 2 : 0);
    double side = (double)windows_in(scan, 0) / tiles;
    /* A quarter of a weight's predictions are 0, and are skipped. */
    return (double)lr_range_length(scan->rows) * pairs * side * (side + COPYING) *
           (0.75 * (double)probes + SHARED_PRODUCTS);
}

typedef struct {
    double z_squared;
    size_t windows[2];
} peak;

typedef struct {
    lr_pair_batch batch;
    float sums[TILE * TILE], inverse_variations[TILE * TILE], products[TILE * TILE];
    float greatest_inverses[TILE]; /* of each row of those */
} workspace;

typedef struct {
    const lr_pair_scan *scan;
    const lr_pair_probe *probes;
    size_t count, rows;
    lr_kernels kernels;
    int8_t *codes[2];                  /* of each region */
    int16_t *predictions;              /* (probes, rows), less a usual one */
    double *means, *inverse_variances; /* of those, over these traces */
    lr_range tasks;                    /* this member's pairs of tiles */
    size_t parts;                      /* into which each pair's probes are divided */
    workspace *spaces;
    peak *peaks;
    pthread_mutex_t offering;
} scanning;

static double leakage_of(const lr_pair_probe *probe, lr_label label)
{
    if (probe->bit_mask) {
        return (lr_target_value(probe->target, probe->subkey, label, probe->guess) &
                probe->bit_mask) != 0;
    }
    return lr_target_leakage(probe->target, probe->subkey, label, probe->guess);
}

static lr_status predict(const scanning *self, size_t index, lr_error *error)
{
    const lr_pair_probe *probe = &self->probes[index];
    int16_t *out = self->predictions + index * self->rows;
    lr_model_range model = probe->bit_mask
                               ? (lr_model_range){0.5, 1}
                               : lr_target_model_range(probe->target, probe->subkey, probe->guess);
    bool is_binary = probe->bit_mask || probe->target->levels == 2;
    double sum = 0, squares = 0, usual = model.mean;
    for (size_t row = 0; row < self->rows; row += BATCH) {
        uint8_t bytes[BATCH * LR_MAX_KEY_BYTES];
        lr_label labels[BATCH];
        size_t first = self->scan->rows.begin + row, count = lr_min(BATCH, self->rows - row);
        LR_TRY(lr_source_read_bytes(probe->texts, (lr_range){first, first + count}, bytes, error));
        lr_matrix texts = lr_matrix_dense(bytes, LR_U8, count, probe->texts->columns);
        LR_TRY(lr_target_check_texts(probe->target, texts, first, error));
        lr_target_read_labels(probe->target, probe->subkey, texts, labels);
        for (size_t i = 0; i < count; i++) {
            double leakage = leakage_of(probe, labels[i]);
            /* Zeros are skipped. The mean is the commonest weight, but no bit's value. */
            usual = row + i == 0 && is_binary ? leakage : usual;
            double value = out[row + i] =
                (int16_t)((leakage - usual) * model.inverse_range * LR_GREATEST_WEIGHT);
            sum += value;
            squares += value * value;
        }
    }
    double mean = self->means[index] = sum / (double)self->rows;
    double variance = squares / (double)self->rows - mean * mean;
    self->inverse_variances[index] = variance > 1e-4 ? 1 / variance : 0;
    return LR_OK;
}

/* Sums the products of the batch's two tiles. Without weights, each trace has a weight of 1. */
static void sum_products(const scanning *self, const int16_t *weights, lr_pair_batch *batch,
                         float *sums)
{
    size_t height = lr_divide_up(batch->widths[0], LR_PAIR_BLOCK) * LR_PAIR_BLOCK;
    memset(sums, 0, height * batch->stride * sizeof *sums);
    for (size_t row = 0; row < self->rows;) {
        size_t count = 0;
        for (; row < self->rows && count < LR_PAIR_BATCH; row++) {
            batch->rows[count] = row;
            batch->weights[count] = (int16_t)(weights ? weights[row] : 1);
            count += batch->weights[count] != 0;
        }
        if (count % 2) {
            batch->rows[count] = 0;
            batch->weights[count++] = 0;
        }
        batch->count = count;
        self->kernels.multiply_pairs(batch, sums);
    }
}

/* The earlier pair wins a tie, so that the order of the offers does not matter. */
static void keep_higher(void *into, const void *from, size_t count)
{
    peak *ours = into;
    const peak *theirs = from;
    for (size_t i = 0; i < count; i++) {
        if (theirs[i].z_squared > ours[i].z_squared ||
            (theirs[i].z_squared == ours[i].z_squared &&
             memcmp(theirs[i].windows, ours[i].windows, sizeof ours->windows) < 0)) {
            ours[i] = theirs[i];
        }
    }
}

static float greatest_magnitude(const float *values, size_t count)
{
    return fabsf(values[cblas_isamax((int)count, values, 1)]);
}

/* `corner` has the tiles' first windows. A row is looked at only if its greatest covariance and its
 * least variation together could reach the peak so far, which few rows do. */
static void offer_peak(scanning *self, size_t probe, const size_t corner[2], workspace *space)
{
    size_t height = space->batch.widths[0], width = space->batch.widths[1];
    size_t stride = space->batch.stride;
    cblas_saxpy((int)(height * stride), -(float)self->means[probe], space->sums, 1, space->products,
                1);
    pthread_mutex_lock(&self->offering);
    peak best = self->peaks[probe];
    pthread_mutex_unlock(&self->offering);
    double scale = self->inverse_variances[probe];
    for (size_t row = 0; row < height; row++) {
        const float *covariances = space->products + row * stride;
        float most = greatest_magnitude(covariances, width);
        double bound = most * most * space->greatest_inverses[row] * scale;
        for (size_t i = 0; i < width && bound > 0 && bound >= best.z_squared; i++) {
            float ratio =
                covariances[i] * covariances[i] * space->inverse_variations[row * stride + i];
            if (ratio * scale >= best.z_squared) {
                keep_higher(&best, &(peak){ratio * scale, {corner[0] + row, corner[1] + i}}, 1);
            }
        }
    }
    pthread_mutex_lock(&self->offering);
    keep_higher(&self->peaks[probe], &best, 1);
    pthread_mutex_unlock(&self->offering);
}

static void invert_variations(const scanning *self, workspace *space)
{
    lr_pair_batch *batch = &space->batch;
    batch->squared = true;
    sum_products(self, NULL, batch, space->inverse_variations);
    batch->squared = false;
    sum_products(self, NULL, batch, space->sums);
    for (size_t row = 0; row < batch->widths[0]; row++) {
        const float *sums = space->sums + row * batch->stride;
        float *inverses = space->inverse_variations + row * batch->stride;
        for (size_t i = 0; i < batch->widths[1]; i++) {
            float squares = 16 * inverses[i]; /* both factors were quarters */
            float variation = squares - sums[i] * sums[i] / (float)self->rows;
            inverses[i] = variation > 1e-4F * squares ? 1 / variation : 0; /* or rounding */
        }
        space->greatest_inverses[row] = greatest_magnitude(inverses, batch->widths[1]);
    }
}

static lr_status scan_tiles(void *shared, size_t index, unsigned worker, lr_error *error)
{
    (void)error;
    scanning *self = shared;
    const lr_pair_scan *scan = self->scan;
    size_t task = self->tasks.begin + index / self->parts, each = partners(scan);
    if (!each) { /* a region is narrower than a window */
        return LR_OK;
    }
    size_t tiles[] = {task / each, task % each + (is_one_region(scan) ? task / each : 0)};
    if (tiles[1] >= tiles_in(scan, 1)) {
        return LR_OK;
    }
    workspace *space = &self->spaces[worker];
    lr_pair_batch *batch = &space->batch;
    size_t corner[] = {tiles[0] * scan->tile, tiles[1] * scan->tile};
    batch->stride = lr_tile_stride(scan);
    for (size_t side = 0; side < 2; side++) {
        batch->codes[side] =
            self->codes[side % region_count(scan)] + tiles[side] * self->rows * batch->stride;
        batch->widths[side] = lr_min(scan->tile, windows_in(scan, side) - corner[side]);
    }
    batch->is_symmetric = batch->codes[0] == batch->codes[1];
    invert_variations(self, space);
    lr_range probes = lr_even_part(self->count, self->parts, index % self->parts);
    for (size_t probe = probes.begin; probe < probes.end; probe++) {
        sum_products(self, self->predictions + probe * self->rows, batch, space->products);
        offer_peak(self, probe, corner, space);
    }
    return LR_OK;
}

static lr_status run(scanning *self, lr_resources resources, lr_error *error)
{
    LR_TRY(lr_blas_reserve(&resources, error));
    self->tasks =
        lr_team_share(&resources, (lr_range){0, tiles_in(self->scan, 0) * partners(self->scan)});
    size_t affordable = lr_memory_limit(&resources) / 4 / sizeof(workspace);
    /* Each part repeats the shared products, so there are only enough to keep the workers busy. */
    size_t pairs = lr_range_length(self->tasks);
    resources.threads =
        lr_worker_count(&resources, lr_min(lr_max(pairs, 1) * self->count, affordable));
    self->parts = lr_max(1, resources.threads / lr_max(pairs, 1));
    self->predictions = lr_allocate(self->rows, self->count * sizeof *self->predictions);
    self->means = lr_allocate(self->count, 2 * sizeof *self->means);
    self->spaces = lr_allocate(resources.threads, sizeof *self->spaces);
    self->peaks = calloc(self->count, sizeof *self->peaks);
    if (!self->predictions || !self->means || !self->spaces || !self->peaks) {
        return LR_OUT_OF_MEMORY(error);
    }
    self->inverse_variances = self->means + self->count;
    for (size_t i = 0; i < region_count(self->scan); i++) {
        LR_TRY(lr_code_windows(self->scan, i, &resources, &self->codes[i], error));
    }
    for (size_t i = 0; i < self->count; i++) {
        LR_TRY(predict(self, i, error));
    }
    lr_blas_enter();
    lr_status status = lr_parallel(&resources, pairs * self->parts, scan_tiles, self, error);
    lr_blas_leave();
    LR_TRY(status);
    return lr_team_combine(&resources, self->peaks, self->count, sizeof(peak), keep_higher, error);
}

lr_status lr_scan_pairs(const lr_pair_scan *scan, lr_pair_probe *probes, size_t count,
                        const lr_resources *resources, lr_error *error)
{
    scanning self = {scan,
                     probes,
                     count,
                     lr_range_length(scan->rows),
                     lr_kernels_in_use(),
                     .offering = PTHREAD_MUTEX_INITIALIZER};
    lr_status status = run(&self, lr_copy_resources(resources), error);
    for (size_t i = 0; i < count && status == LR_OK; i++) {
        size_t starts[2];
        for (size_t side = 0; side < 2; side++) {
            starts[side] = scan->regions[side].begin +
                           self.peaks[i].windows[side] * lr_window_stride(scan->width);
        }
        size_t earlier = lr_min(starts[0], starts[1]), later = lr_max(starts[0], starts[1]);
        probes[i].z_squared = self.peaks[i].z_squared;
        probes[i].windows[0] = (lr_range){earlier, earlier + scan->width};
        probes[i].windows[1] = (lr_range){later, later + scan->width};
    }
    free(self.codes[0]);
    free(self.codes[1]);
    free(self.predictions);
    free(self.means);
    free(self.spaces);
    free(self.peaks);
    return status;
}
