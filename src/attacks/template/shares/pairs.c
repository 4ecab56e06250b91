/* With Z the standardised boxes and y the prediction, Z' diag(y) Z holds the covariance of y with
 * the product of every pair. It is computed a tile at a time. */
#include "attacks/template/shares/pairs.h"

#include "base/blas.h"
#include "base/error.h"
#include "base/matrix.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "base/sizes.h"
#include "stats/chance.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    STRIP = 64, /* boxes; a task pairs these with those of the tile's other side */
    WIDEST_SIDE = 1024,
    ROWS = 256,
    PILOT_ROWS = 2048, /* give the boxes' means and spreads */
    WIDTH_RATIO = 4,   /* from one scan to the next; so all the coarser ones add a fifteenth */
    FEWEST_BOXES = 16,
    WIDEST_BOX = 256, /* unless the budget needs more */
};

/* In standard deviations. It keeps a few wild values from making a pair stand out. */
#define CLIP_LIMIT 5.0

typedef struct {
    lr_masking *masking;
    size_t subkeys[LR_SUBKEYS_AT_ONCE], subkey_count; /* those that are still sought */
    double best[LR_SUBKEYS_AT_ONCE];                  /* each subkey's greatest |z| */
    size_t width, side; /* of a box in samples, and of a tile in boxes */
    /* The tile pairs its first `down` boxes with its last `across`. On the diagonal they are the
     * same boxes. */
    size_t down, across, count;
    size_t *columns;
    double *origin;
    double means[2 * WIDEST_SIDE], scales[2 * WIDEST_SIDE];
    float *boxes; /* (ROWS, count) */
    float *sums;  /* (subkey_count, side, side) */
    lr_matrix labels;
} scan;

static double box_of(const scan *self, const double *trace, size_t box)
{
    double sum = 0;
    for (size_t i = 0; i < self->width; i++) {
        sum += trace[box * self->width + i];
    }
    return sum;
}

static lr_status add_pilot(void *shared, const lr_stream_batch *batch, size_t index,
                           lr_error *error)
{
    (void)index, (void)error;
    scan *self = shared;
    for (size_t row = 0; row < batch->rows; row++) {
        for (size_t box = 0; box < self->count; box++) {
            double value = box_of(self, batch->values + row * batch->width, box);
            self->means[box] += value;
            self->scales[box] += value * value;
        }
    }
    return LR_OK;
}

static lr_status multiply_strip(void *shared, size_t index, unsigned worker, lr_error *error)
{
    (void)worker, (void)error;
    const scan *self = shared;
    size_t slot = index % self->subkey_count, first = index / self->subkey_count * STRIP;
    size_t subkey = self->subkeys[slot], count = lr_min(STRIP, self->down - first);
    float weighted[ROWS][STRIP];
    for (size_t row = 0; row < self->labels.rows; row++) {
        size_t label = ((const uint8_t *)lr_matrix_row(self->labels, row))[subkey];
        float prediction = (float)self->masking->of[subkey].prediction[label];
        for (size_t i = 0; i < count; i++) {
            weighted[row][i] = prediction * self->boxes[row * self->count + first + i];
        }
    }
    size_t skipped = self->count == self->down ? first : 0; /* below the diagonal */
    cblas_sgemm(CblasRowMajor, CblasTrans, CblasNoTrans, (int)count, (int)(self->across - skipped),
                (int)self->labels.rows, 1, weighted[0], STRIP,
                self->boxes + self->count - self->across + skipped, (int)self->count, 1,
                self->sums + (slot * self->side + first) * self->side + skipped, (int)self->side);
    return LR_OK;
}

static lr_status add_batch(void *shared, const lr_stream_batch *batch, size_t index,
                           lr_error *error)
{
    (void)index;
    scan *self = shared;
    for (size_t first = 0; first < batch->rows; first += ROWS) {
        self->labels = batch->texts;
        self->labels.data = lr_matrix_row(batch->texts, first);
        self->labels.rows = lr_min(ROWS, batch->rows - first);
        for (size_t row = 0; row < self->labels.rows; row++) {
            const double *trace = batch->values + (first + row) * batch->width;
            for (size_t box = 0; box < self->count; box++) {
                double z = (box_of(self, trace, box) - self->means[box]) * self->scales[box];
                z = z > CLIP_LIMIT ? CLIP_LIMIT : z;
                self->boxes[row * self->count + box] = (float)(z < -CLIP_LIMIT ? -CLIP_LIMIT : z);
            }
        }
        LR_TRY(lr_parallel(self->masking->resources,
                           self->subkey_count * lr_divide_up(self->down, STRIP), multiply_strip,
                           self, error));
    }
    return LR_OK;
}

static void set_share(const scan *self, size_t box, lr_share *share)
{
    share->point_count = share->filter_count = 1;
    share->points[0] = (lr_box){self->columns[box * self->width], self->width,
                                self->means[box] + box_of(self, self->origin, box)};
    share->filters[0][0] = self->scales[box];
}

static void keep_best(scan *self, size_t slot)
{
    size_t subkey = self->subkeys[slot], other_side = self->count - self->across;
    double unit = 1 / sqrt(lr_profile_traces(self->masking));
    for (size_t i = 0; i < self->down; i++) {
        const float *sums = self->sums + (slot * self->side + i) * self->side;
        for (size_t j = other_side ? 0 : i; j < self->across; j++) {
            /* A square has twice the variance of a product. */
            double z = fabs((double)sums[j]) * unit * (i == other_side + j ? M_SQRT1_2 : 1);
            if (z > self->best[subkey]) {
                self->best[subkey] = z;
                set_share(self, i, &self->masking->of[subkey].shares[0]);
                set_share(self, other_side + j, &self->masking->of[subkey].shares[1]);
            }
        }
    }
}

/* `down` and `across` are the first box of each side. */
static lr_status scan_tile(scan *self, size_t down, size_t across, size_t boxes, lr_error *error)
{
    lr_profile *profile = self->masking->profile;
    self->down = lr_min(self->side, boxes - down);
    self->across = lr_min(self->side, boxes - across);
    self->count = self->down + (down == across ? 0 : self->across);
    for (size_t i = 0; i < self->count * self->width; i++) {
        size_t start = i < self->down * self->width ? down : across - self->down;
        self->columns[i] = profile->selection.samples.begin + start * self->width + i;
    }
    lr_stream stream = {.selection = profile->selection,
                        .columns = self->columns,
                        .width = self->count * self->width,
                        .origin = self->origin,
                        .task = add_pilot,
                        .task_count = 1,
                        .shared = self};
    lr_range *rows = &stream.selection.rows;
    rows->end = lr_min(rows->end, rows->begin + PILOT_ROWS);
    memset(self->means, 0, sizeof self->means);
    memset(self->scales, 0, sizeof self->scales);
    LR_TRY(lr_stream_run(&stream, self->masking->resources, error));
    for (size_t box = 0; box < self->count; box++) {
        double mean = self->means[box] /= (double)lr_range_length(*rows);
        double variance = self->scales[box] / (double)lr_range_length(*rows) - mean * mean;
        self->scales[box] = variance > 0 ? 1 / sqrt(variance) : 0;
    }
    memset(self->sums, 0, self->subkey_count * self->side * self->side * sizeof(float));
    stream.task = add_batch;
    LR_TRY(lr_profile_stream(profile, stream, self->masking->resources, error));
    for (size_t slot = 0; slot < self->subkey_count; slot++) {
        keep_best(self, slot);
    }
    return LR_OK;
}

/* Wide boxes come first, as they cost little. */
static lr_status scan_widths(scan *self, size_t samples, lr_pair_coverage *coverage,
                             lr_error *error)
{
    size_t width = coverage->width;
    while (width * WIDTH_RATIO <= lr_min(samples / FEWEST_BOXES, WIDEST_BOX)) {
        width *= WIDTH_RATIO;
    }
    for (; width >= coverage->width && self->subkey_count; width /= WIDTH_RATIO) {
        size_t boxes = samples / width, left = 0;
        self->width = width;
        coverage->pairs += (double)boxes * (double)(boxes + 1) / 2;
        for (size_t down = 0; down < boxes; down += self->side) {
            for (size_t across = down; across < boxes; across += self->side) {
                LR_TRY(scan_tile(self, down, across, boxes, error));
            }
        }
        /* Correlated boxes inflate z by up to the root of 2. Beyond that, the search is over. */
        for (size_t slot = 0; slot < self->subkey_count; slot++) {
            double z = self->best[self->subkeys[slot]] * M_SQRT1_2;
            if (lr_normal_evidence(z, (double)samples * (double)samples) < LR_FOUND_BITS) {
                self->subkeys[left++] = self->subkeys[slot];
            }
        }
        self->subkey_count = left;
    }
    return LR_OK;
}

lr_status lr_shares_scan_pairs(lr_masking *masking, double budget, lr_pair_coverage *coverage,
                               lr_error *error)
{
    scan self = {.masking = masking};
    for (size_t subkey = 0; subkey < masking->subkeys; subkey++) {
        if (masking->of[subkey].in_use) {
            self.subkeys[self.subkey_count++] = subkey;
        }
    }
    *coverage = (lr_pair_coverage){0};
    if (self.subkey_count == 0) {
        return LR_OK;
    }
    /* For narrow shares, z^2 falls with the work whether traces are left out or boxes widened. For
     * wide shares, boxes lose nothing. So all traces are used. */
    size_t samples = lr_range_length(masking->profile->selection.samples);
    double affordable = sqrt(budget / lr_profile_traces(masking) / (double)self.subkey_count);
    coverage->width = lr_min((size_t)ceil((double)samples / affordable), samples);
    double room = (double)lr_memory_limit(masking->resources) / 4 / sizeof(float);
    self.side = lr_max((size_t)sqrt(room / (double)self.subkey_count) / STRIP, 1) * STRIP;
    self.side = lr_min(lr_min(self.side, WIDEST_SIDE), samples);
    self.columns = lr_allocate(samples, sizeof(size_t));
    self.origin = lr_allocate(samples, sizeof(double));
    self.boxes = lr_allocate(2 * self.side * ROWS, sizeof(float));
    self.sums = lr_allocate(self.subkey_count * self.side * self.side, sizeof(float));
    lr_status status = self.columns && self.origin && self.boxes && self.sums
                           ? scan_widths(&self, samples, coverage, error)
                           : LR_OUT_OF_MEMORY(error);
    free(self.columns);
    free(self.origin);
    free(self.boxes);
    free(self.sums);
    return status;
}
