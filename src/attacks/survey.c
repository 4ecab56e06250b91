#include "attacks/survey.h"

#include "base/blas.h"
#include "base/chunks.h"
#include "base/error.h"
#include "base/matrix.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "base/sizes.h"
#include "base/team.h"
#include "stats/chance.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A product is of BATCH traces, STRIP samples and up to GROUP predictions. Their fixed sizes make
 * the sums the same on any number of threads or processes. */
enum { BATCH = 256, STRIP = 256, GROUP = 192, MOST_STRIPS = 64 };

/* An item's predictions are, for each subkey, the model and what lies beyond it; and then the sum
 * of the models. */
static size_t terms_of(const lr_surveyed *item)
{
    return item->beyond_model ? 2 + item->target->info.value_bits : 1;
}

static size_t width_of(const lr_surveyed *item)
{
    return item->target->info.subkeys * terms_of(item) + 1;
}

size_t lr_survey_width(const lr_surveyed *items, size_t count)
{
    size_t width = 0;
    for (size_t i = 0; i < count; i++) {
        width += width_of(&items[i]);
    }
    return width;
}

typedef struct {
    double share; /* of the variance that is explained */
    size_t sample;
} peak;

typedef struct {
    peak model[LR_SUBKEYS_AT_ONCE], beyond[LR_SUBKEYS_AT_ONCE], sum;
} item_peaks;

typedef struct {
    double sum, squares;
} moments;

typedef struct {
    double origins[STRIP], scales[STRIP], sums[STRIP], squares[STRIP];
    float values[BATCH][STRIP];
} strip;

typedef struct {
    const lr_surveyed *items;
    size_t count, width;
    lr_range rows, block; /* the samples in hand */
    const lr_resources *resources;
    item_peaks *peaks;
    uint8_t (*texts)[BATCH * LR_MAX_KEY_BYTES]; /* for each item */
    float (*predictions)[BATCH];
    moments *predicted;
    strip *strips;
    float *products; /* (strips, width, STRIP) */
    lr_matrix batch;
    bool is_first;
    float ones[BATCH];
} surveying;

static void predict_subkey(const lr_surveyed *item, size_t subkey, lr_matrix texts,
                           float (*out)[BATCH])
{
    const lr_target *target = item->target;
    size_t guess = item->subkeys[subkey];
    lr_label labels[BATCH];
    lr_value values[BATCH] = {0};
    lr_target_read_labels(target, subkey, texts, labels);
    lr_model_range model = lr_target_model_range(target, subkey, guess);
    for (size_t row = 0; row < texts.rows; row++) {
        if (target->info.value_bits) {
            values[row] = (lr_value)lr_target_value(target, subkey, labels[row], guess);
        }
        double leakage = lr_target_leakage(target, subkey, labels[row], guess);
        out[0][row] = (float)((leakage - model.mean) * model.inverse_range);
    }
    for (size_t row = 0; item->beyond_model && row < texts.rows; row++) {
        out[1][row] = out[0][row] * out[0][row];
    }
    for (size_t term = 2; term < terms_of(item); term++) {
        for (size_t row = 0; row < texts.rows; row++) {
            out[term][row] = (float)(values[row] >> (term - 2) & 1) - 0.5F;
        }
    }
}

static void predict(const surveying *self, size_t index)
{
    const lr_surveyed *item = &self->items[index];
    size_t first = lr_survey_width(self->items, index), rows = self->batch.rows;
    lr_matrix texts = lr_matrix_dense(self->texts[index], LR_U8, rows, item->texts->columns);
    float(*out)[BATCH] = self->predictions + first;
    float *sum = memset(out[width_of(item) - 1], 0, sizeof *out);
    for (size_t subkey = 0; subkey < item->target->info.subkeys; subkey++) {
        float(*own)[BATCH] = out + subkey * terms_of(item);
        predict_subkey(item, subkey, texts, own);
        for (size_t row = 0; row < rows; row++) {
            sum[row] += own[0][row];
        }
    }
    for (size_t i = 0; i < width_of(item); i++) {
        self->predicted[first + i].sum += cblas_sdot((int)rows, out[i], 1, self->ones, 1);
        self->predicted[first + i].squares += cblas_sdot((int)rows, out[i], 1, out[i], 1);
    }
}

/* Single precision must hold the samples, so they are taken from the first batch's first trace and
 * in units of its range. */
static void load_strip(const surveying *self, size_t index)
{
    strip *own = &self->strips[index];
    size_t first = index * STRIP, width = lr_min(STRIP, self->batch.columns - first);
    lr_matrix block = lr_matrix_block(self->batch, (lr_range){0, self->batch.rows},
                                      (lr_range){first, first + width});
    double values[STRIP] = {0};
    if (self->is_first) {
        double ranges[STRIP] = {0};
        memset(own, 0, sizeof *own);
        lr_to_doubles(block.data, block.type, width, own->origins);
        for (size_t row = 1; row < block.rows; row++) {
            lr_to_doubles(lr_matrix_row(block, row), block.type, width, values);
            for (size_t i = 0; i < STRIP; i++) {
                double distance = fabs(values[i] - own->origins[i]);
                ranges[i] = distance > ranges[i] ? distance : ranges[i];
            }
        }
        for (size_t i = 0; i < STRIP; i++) {
            own->scales[i] = ranges[i] > 0 ? 1 / ranges[i] : 1;
        }
    }
    for (size_t row = 0; row < block.rows; row++) {
        lr_to_doubles(lr_matrix_row(block, row), block.type, width, values);
        for (size_t i = 0; i < STRIP; i++) {
            double value = (values[i] - own->origins[i]) * own->scales[i];
            own->values[row][i] = (float)value;
            own->sums[i] += value;
            own->squares[i] += value * value;
        }
    }
}

static size_t strip_count(const surveying *self)
{
    return lr_divide_up(lr_range_length(self->block), STRIP);
}

static lr_status prepare(void *shared, size_t index, unsigned worker, lr_error *error)
{
    (void)worker, (void)error;
    const surveying *self = shared;
    if (index < self->count) {
        predict(self, index);
    } else {
        load_strip(self, index - self->count);
    }
    return LR_OK;
}

static lr_status multiply(void *shared, size_t index, unsigned worker, lr_error *error)
{
    (void)worker, (void)error;
    const surveying *self = shared;
    size_t groups = lr_divide_up(self->width, GROUP), which = index / groups;
    lr_range group = lr_even_part(self->width, groups, index % groups);
    cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, (int)lr_range_length(group),
                (int)lr_min(STRIP, self->batch.columns - which * STRIP), (int)self->batch.rows, 1,
                self->predictions[group.begin], BATCH, self->strips[which].values[0], STRIP,
                self->is_first ? 0 : 1,
                self->products + (which * self->width + group.begin) * STRIP, STRIP);
    return LR_OK;
}

static lr_status add_batch(void *user, lr_matrix batch, size_t first_row, lr_error *error)
{
    surveying *self = user;
    self->batch = batch;
    self->is_first = first_row == self->rows.begin;
    for (size_t i = 0; i < self->count; i++) {
        const lr_surveyed *item = &self->items[i];
        if (i > 0 && item->texts == item[-1].texts) {
            memcpy(self->texts[i], self->texts[i - 1], batch.rows * item->texts->columns);
        } else {
            LR_TRY(lr_source_read_bytes(item->texts, (lr_range){first_row, first_row + batch.rows},
                                        self->texts[i], error));
        }
        lr_matrix texts = lr_matrix_dense(self->texts[i], LR_U8, batch.rows, item->texts->columns);
        LR_TRY(lr_target_check_texts(item->target, texts, first_row, error));
    }
    LR_TRY(lr_parallel(self->resources, self->count + strip_count(self), prepare, self, error));
    return lr_parallel(self->resources, strip_count(self) * lr_divide_up(self->width, GROUP),
                       multiply, self, error);
}

/* 0 for what is constant but for rounding. */
static double inverse_variation(double sum, double squares, double count)
{
    double variation = squares - sum * sum / count;
    return variation > 1e-5 * squares ? 1 / variation : 0;
}

/* Adds one prediction's squared correlations with a strip. */
static void add_shares(const surveying *self, size_t which, size_t prediction, size_t width,
                       const double *inverses, double *shares)
{
    double count = (double)lr_range_length(self->rows);
    moments own = self->predicted[prediction];
    double mean = own.sum / count, inverse = inverse_variation(own.sum, own.squares, count);
    const float *products = self->products + (which * self->width + prediction) * STRIP;
    for (size_t i = 0; i < width; i++) {
        double covariance = products[i] - mean * self->strips[which].sums[i];
        shares[i] += covariance * covariance * inverse * inverses[i];
    }
}

static void offer(peak *highest, double *shares, lr_range samples)
{
    for (size_t i = 0; i < lr_range_length(samples); i++) {
        if (shares[i] > highest->share) {
            *highest = (peak){shares[i], samples.begin + i};
        }
        shares[i] = 0;
    }
}

static lr_status find_peaks(void *shared, size_t index, unsigned worker, lr_error *error)
{
    (void)worker, (void)error;
    const surveying *self = shared;
    const lr_surveyed *item = &self->items[index];
    item_peaks *peaks = &self->peaks[index];
    for (size_t which = 0; which < strip_count(self); which++) {
        size_t begin = self->block.begin + which * STRIP;
        lr_range samples = {begin, lr_min(begin + STRIP, self->block.end)};
        size_t width = lr_range_length(samples), next = lr_survey_width(self->items, index);
        double inverses[STRIP], shares[STRIP] = {0};
        for (size_t i = 0; i < width; i++) {
            inverses[i] =
                inverse_variation(self->strips[which].sums[i], self->strips[which].squares[i],
                                  (double)lr_range_length(self->rows));
        }
        for (size_t subkey = 0; subkey < item->target->info.subkeys; subkey++) {
            add_shares(self, which, next++, width, inverses, shares);
            offer(&peaks->model[subkey], shares, samples);
            /* Under random texts these are about orthogonal, so their shares add up. */
            for (size_t term = 1; term < terms_of(item); term++) {
                add_shares(self, which, next++, width, inverses, shares);
            }
            offer(&peaks->beyond[subkey], shares, samples);
        }
        add_shares(self, which, next, width, inverses, shares);
        offer(&peaks->sum, shares, samples);
    }
    return LR_OK;
}

static void keep_higher(void *into, const void *from, size_t count)
{
    peak *ours = into;
    const peak *theirs = from;
    for (size_t i = 0; i < count; i++) {
        ours[i] = theirs[i].share > ours[i].share ? theirs[i] : ours[i];
    }
}

static lr_status survey_blocks(surveying *self, lr_source *traces, lr_range samples,
                               lr_error *error)
{
    lr_range own = lr_team_share(self->resources,
                                 (lr_range){0, lr_divide_up(lr_range_length(samples), STRIP)});
    size_t strip_bytes =
        sizeof(strip) + (self->width * sizeof(float) + BATCH * sizeof(double)) * STRIP;
    size_t at_once = lr_min(lr_min(lr_range_length(own), MOST_STRIPS),
                            lr_memory_limit(self->resources) / 2 / strip_bytes);
    at_once = lr_max(at_once, 1);
    self->texts = lr_allocate(self->count, sizeof *self->texts);
    self->predictions = lr_allocate(self->width, sizeof *self->predictions);
    self->predicted = lr_allocate(self->width, sizeof *self->predicted);
    self->strips = lr_allocate(at_once, sizeof *self->strips);
    self->products = lr_allocate(at_once * self->width, STRIP * sizeof *self->products);
    if (!self->texts || !self->predictions || !self->predicted || !self->strips ||
        !self->products) {
        return LR_OUT_OF_MEMORY(error);
    }
    for (size_t first = own.begin; first < own.end; first += at_once) {
        size_t end = samples.begin + lr_min(first + at_once, own.end) * STRIP;
        self->block = (lr_range){samples.begin + first * STRIP, lr_min(end, samples.end)};
        memset(self->predicted, 0, self->width * sizeof *self->predicted);
        LR_TRY(lr_read_chunks(traces, self->rows, self->block, BATCH, self->resources, add_batch,
                              self, error));
        LR_TRY(lr_parallel(self->resources, self->count, find_peaks, self, error));
    }
    return LR_OK;
}

/* Of the greatest of so many chi-squared statistics, by Sidak's formula. */
static double peak_evidence(double chi_squared, size_t freedom, size_t samples)
{
    /* With one degree of freedom it is a normal's square. Else Wilson and Hilferty's cube root is
     * about normal. */
    double spread = 2 / (9 * (double)freedom);
    double z = freedom == 1 ? sqrt(chi_squared)
                            : (cbrt(chi_squared / (double)freedom) - 1 + spread) / sqrt(spread);
    double bits = lr_normal_evidence(z, freedom == 1 ? 2 : 1);
    return bits > 60 ? bits - log2((double)samples)
                     : -log2(-expm1((double)samples * log1p(-fmin(exp2(-bits), 1))));
}

static void judge(const item_peaks *peaks, size_t traces, size_t samples, lr_surveyed *item)
{
    /* With this, -ln(1 - share) is chi-squared as nearly as Student's t allows. */
    double freedom = fmax((double)traces - 2.5, 0), model = 0, beyond = 0;
    size_t subkeys = item->target->info.subkeys;
    peak best = {0};
    for (size_t i = 0; i < subkeys; i++) {
        double share = fmin(peaks->model[i].share, 1 - 0x1p-20); /* the rest is rounding */
        model += peak_evidence(-freedom * log1p(-share), 1, samples);
        if (item->beyond_model) {
            beyond += peak_evidence(freedom * peaks->beyond[i].share, terms_of(item) - 1, samples);
        }
        best = peaks->model[i].share > best.share ? peaks->model[i] : best;
    }
    double software = lr_combined_evidence(model, subkeys);
    double hardware =
        peak_evidence(-freedom * log1p(-fmin(peaks->sum.share, 1 - 0x1p-20)), 1, samples);
    item->sample = peaks->sum.share > best.share ? peaks->sum.sample : best.sample;
    item->evidence = fmax(software, hardware) - 1; /* for the two tests */
    item->promise = fmax(item->evidence, lr_combined_evidence(beyond, subkeys) - 1);
}

lr_status lr_survey(lr_source *traces, lr_range rows, lr_range samples, lr_surveyed *items,
                    size_t count, const lr_resources *resources, lr_error *error)
{
    lr_resources own = lr_copy_resources(resources);
    LR_TRY(lr_blas_reserve(&own, error));
    surveying self = {items,
                      count,
                      lr_survey_width(items, count),
                      rows,
                      .resources = &own,
                      .peaks = calloc(count, sizeof(item_peaks))};
    if (!self.peaks) {
        return LR_OUT_OF_MEMORY(error);
    }
    for (size_t row = 0; row < BATCH; row++) {
        self.ones[row] = 1;
    }
    lr_blas_enter();
    lr_status status = survey_blocks(&self, traces, samples, error);
    lr_blas_leave();
    if (status == LR_OK) {
        status = lr_team_combine(resources, self.peaks, count * sizeof(item_peaks) / sizeof(peak),
                                 sizeof(peak), keep_higher, error);
    }
    for (size_t i = 0; i < count; i++) {
        judge(&self.peaks[i], lr_range_length(rows), lr_range_length(samples), &items[i]);
    }
    free(self.peaks);
    free(self.texts);
    free(self.predictions);
    free(self.predicted);
    free(self.strips);
    free(self.products);
    return status;
}
