#include "attacks/pair_scan.h"

#include "base/blas.h"
#include "base/chunks.h"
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
    TILE = LR_WIDEST_PAIR_TILE,
    BATCH = 256,         /* traces in one product */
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

static size_t all_windows(const lr_pair_scan *scan)
{
    return windows_in(scan, 0) + (is_one_region(scan) ? 0 : windows_in(scan, 1));
}

/* Of the tiles that one is paired with. Near the end of a region, some of these do not exist. */
static size_t partners(const lr_pair_scan *scan)
{
    return is_one_region(scan) ? lr_min(scan->band, tiles_in(scan, 0) - 1) + 1 : tiles_in(scan, 1);
}

size_t lr_pair_scan_row_bytes(const lr_pair_scan *scan, size_t probes)
{
    return (all_windows(scan) + probes) * sizeof(float);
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
    float left[BATCH * TILE], right[BATCH * TILE];
    float sums[TILE * TILE], inverse_variations[TILE * TILE], products[TILE * TILE];
    float greatest_inverses[TILE]; /* of each row of those */
} workspace;

typedef struct {
    const lr_pair_scan *scan;
    const lr_pair_probe *probes;
    size_t count, rows, columns;
    float *values;      /* (rows, columns): the windows of one region, and then of the other */
    float *predictions; /* (probes, rows), less a usual one */
    double *means, *inverse_variances; /* of those, over these traces */
    lr_range tasks;                    /* this member's */
    workspace *spaces;
    peak *peaks;
    pthread_mutex_t offering;
} scanning;

typedef struct {
    const scanning *scanning;
    size_t region;
    double *samples, *origins, *running;
} loading;

/* Each sample is taken from the first trace's, so that single precision holds what is left. */
static lr_status load_chunk(void *user, lr_matrix chunk, size_t first_row, lr_error *error)
{
    (void)error;
    const loading *self = user;
    const lr_pair_scan *scan = self->scanning->scan;
    size_t stride = lr_window_stride(scan->width), count = windows_in(scan, self->region);
    if (first_row == scan->rows.begin) {
        lr_to_doubles(chunk.data, chunk.type, chunk.columns, self->origins);
    }
    for (size_t row = 0; row < chunk.rows; row++) {
        float *out = self->scanning->values + (self->region ? windows_in(scan, 0) : 0) +
                     (first_row - scan->rows.begin + row) * self->scanning->columns;
        lr_to_doubles(lr_matrix_row(chunk, row), chunk.type, chunk.columns, self->samples);
        /* A window is one or two runs of `stride` samples. */
        size_t runs = count + (stride < scan->width);
        for (size_t run = 0, i = 0; run < runs; run++) {
            double sum = 0;
            for (size_t end = i + stride; i < end; i++) {
                sum += self->samples[i] - self->origins[i];
            }
            self->running[run] = sum;
        }
        for (size_t i = 0; i < count; i++) {
            out[i] = (float)(self->running[i] + (runs > count ? self->running[i + 1] : 0));
        }
    }
    return LR_OK;
}

/* `room` has two doubles for each column. */
static void standardise(const scanning *self, double *room)
{
    double *means = memset(room, 0, 2 * self->columns * sizeof *room),
           *scales = room + self->columns;
    for (const float *row = self->values; row < self->values + self->rows * self->columns;
         row += self->columns) {
        for (size_t i = 0; i < self->columns; i++) {
            means[i] += row[i];
            scales[i] += (double)row[i] * row[i];
        }
    }
    for (size_t i = 0; i < self->columns; i++) {
        means[i] /= (double)self->rows;
        double variance = scales[i] / (double)self->rows - means[i] * means[i];
        scales[i] = variance > 0 ? 1 / sqrt(variance) : 0;
    }
    for (float *row = self->values; row < self->values + self->rows * self->columns;
         row += self->columns) {
        for (size_t i = 0; i < self->columns; i++) {
            row[i] = (float)((row[i] - means[i]) * scales[i]);
        }
    }
}

static lr_status load_windows(const scanning *self, const lr_resources *resources, lr_error *error)
{
    const lr_pair_scan *scan = self->scan;
    size_t length = lr_range_length(scan->regions[0]) + lr_range_length(scan->regions[1]);
    double *room = lr_allocate(length, 3 * sizeof *room);
    lr_status status = room ? LR_OK : LR_OUT_OF_MEMORY(error);
    for (size_t region = 0; region < (is_one_region(scan) ? 1 : 2) && status == LR_OK; region++) {
        loading job = {self, region, room, room + length, room + 2 * length};
        status = lr_read_chunks(scan->traces, scan->rows, scan->regions[region],
                                lr_chunk_rows(scan->traces, lr_range_length(scan->regions[region])),
                                resources, load_chunk, &job, error);
    }
    if (status == LR_OK) {
        standardise(self, room);
    }
    free(room);
    return status;
}

static lr_status predict(const scanning *self, size_t index, lr_error *error)
{
    const lr_pair_probe *probe = &self->probes[index];
    float *out = self->predictions + index * self->rows;
    lr_model_range model = lr_target_model_range(probe->target, probe->subkey, probe->guess);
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
            double leakage =
                lr_target_leakage(probe->target, probe->subkey, labels[i], probe->guess);
            /* Zeros are skipped. The mean is the commonest weight, but no bit's value. */
            usual = row + i == 0 && probe->target->levels == 2 ? leakage : usual;
            double value = out[row + i] = (float)((leakage - usual) * model.inverse_range);
            sum += value;
            squares += value * value;
        }
    }
    double mean = self->means[index] = sum / (double)self->rows;
    double variance = squares / (double)self->rows - mean * mean;
    self->inverse_variances[index] = variance > 1e-9 ? 1 / variance : 0;
    return LR_OK;
}

static void square(float *values, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        values[i] *= values[i];
    }
}

/* Sums the products of two tiles' windows, each times its weight; or without weights, the squares
 * of the products if `squared`. */
static void sum_products(const scanning *self, const lr_range tiles[2], const float *weights,
                         bool squared, workspace *space, float *sums)
{
    size_t a = lr_range_length(tiles[0]), b = lr_range_length(tiles[1]), held = 0;
    memset(sums, 0, a * b * sizeof *sums);
    for (size_t row = 0; row < self->rows; row++) {
        float weight = weights ? weights[row] : 1;
        if (weight != 0) {
            const float *trace = self->values + row * self->columns;
            float *left = memcpy(space->left + held * a, trace + tiles[0].begin, a * sizeof *left);
            float *right =
                memcpy(space->right + held * b, trace + tiles[1].begin, b * sizeof *right);
            if (squared) {
                square(left, a);
                square(right, b);
            } else if (weight != 1) {
                cblas_sscal((int)a, weight, left, 1);
            }
            held++;
        }
        if (held == BATCH || (held && row + 1 == self->rows)) {
            cblas_sgemm(CblasRowMajor, CblasTrans, CblasNoTrans, (int)a, (int)b, (int)held, 1,
                        space->left, (int)a, space->right, (int)b, 1, sums, (int)b);
            held = 0;
        }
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
static void offer_peak(scanning *self, size_t probe, const size_t corner[2], size_t height,
                       size_t width, workspace *space)
{
    cblas_saxpy((int)(height * width), -(float)self->means[probe], space->sums, 1, space->products,
                1);
    pthread_mutex_lock(&self->offering);
    peak best = self->peaks[probe];
    pthread_mutex_unlock(&self->offering);
    double scale = self->inverse_variances[probe];
    for (size_t row = 0; row < height; row++) {
        const float *covariances = space->products + row * width;
        float most = greatest_magnitude(covariances, width);
        double bound = most * most * space->greatest_inverses[row] * scale;
        for (size_t i = 0; i < width && bound > 0 && bound >= best.z_squared; i++) {
            float ratio =
                covariances[i] * covariances[i] * space->inverse_variations[row * width + i];
            if (ratio * scale >= best.z_squared) {
                keep_higher(&best, &(peak){ratio * scale, {corner[0] + row, corner[1] + i}}, 1);
            }
        }
    }
    pthread_mutex_lock(&self->offering);
    keep_higher(&self->peaks[probe], &best, 1);
    pthread_mutex_unlock(&self->offering);
}

static lr_status scan_tiles(void *shared, size_t index, unsigned worker, lr_error *error)
{
    (void)error;
    scanning *self = shared;
    const lr_pair_scan *scan = self->scan;
    size_t task = self->tasks.begin + index, each = partners(scan);
    size_t tile_counts[] = {tiles_in(scan, 0), tiles_in(scan, 1)};
    if (!each || !tile_counts[0]) { /* a region is narrower than a window */
        return LR_OK;
    }
    size_t first = task / each;
    size_t second = task % each + (is_one_region(scan) ? first : 0);
    if (second >= tile_counts[1]) {
        return LR_OK;
    }
    size_t offset = self->columns - windows_in(scan, 1);
    lr_range tiles[] = {lr_even_part(windows_in(scan, 0), tile_counts[0], first),
                        lr_even_part(windows_in(scan, 1), tile_counts[1], second)};
    tiles[1] = (lr_range){tiles[1].begin + offset, tiles[1].end + offset};
    size_t height = lr_range_length(tiles[0]), width = lr_range_length(tiles[1]);
    workspace *space = &self->spaces[worker];
    sum_products(self, tiles, NULL, false, space, space->sums);
    sum_products(self, tiles, NULL, true, space, space->inverse_variations);
    for (size_t i = 0; i < height * width; i++) {
        float squares = space->inverse_variations[i];
        float variation = squares - space->sums[i] * space->sums[i] / (float)self->rows;
        space->inverse_variations[i] =
            variation > 1e-4F * squares ? 1 / variation : 0; /* or rounding */
    }
    for (size_t row = 0; row < height; row++) {
        space->greatest_inverses[row] =
            greatest_magnitude(space->inverse_variations + row * width, width);
    }
    for (size_t probe = 0; probe < self->count; probe++) {
        sum_products(self, tiles, self->predictions + probe * self->rows, false, space,
                     space->products);
        offer_peak(self, probe, (size_t[]){tiles[0].begin, tiles[1].begin - offset}, height, width,
                   space);
    }
    return LR_OK;
}

static lr_status run(scanning *self, lr_resources resources, lr_error *error)
{
    LR_TRY(lr_blas_reserve(&resources, error));
    self->tasks =
        lr_team_share(&resources, (lr_range){0, tiles_in(self->scan, 0) * partners(self->scan)});
    size_t affordable = lr_memory_limit(&resources) / 4 / sizeof(workspace);
    resources.threads =
        lr_worker_count(&resources, lr_min(lr_range_length(self->tasks), affordable));
    self->values = lr_allocate(self->rows, self->columns * sizeof *self->values);
    self->predictions = lr_allocate(self->rows, self->count * sizeof *self->predictions);
    self->means = lr_allocate(self->count, 2 * sizeof *self->means);
    self->spaces = lr_allocate(resources.threads, sizeof *self->spaces);
    self->peaks = calloc(self->count, sizeof *self->peaks);
    if (!self->values || !self->predictions || !self->means || !self->spaces || !self->peaks) {
        return LR_OUT_OF_MEMORY(error);
    }
    self->inverse_variances = self->means + self->count;
    LR_TRY(load_windows(self, &resources, error));
    for (size_t i = 0; i < self->count; i++) {
        LR_TRY(predict(self, i, error));
    }
    lr_blas_enter();
    lr_status status =
        lr_parallel(&resources, lr_range_length(self->tasks), scan_tiles, self, error);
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
                     all_windows(scan),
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
    free(self.values);
    free(self.predictions);
    free(self.means);
    free(self.spaces);
    free(self.peaks);
    return status;
}
