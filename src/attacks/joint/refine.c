#include "attacks/joint/refine.h"

#include "attacks/joint/leakage.h"
#include "base/blas.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/sizes.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_ROUNDS = 3, LEAKAGE_ROUNDS = 2 };

typedef struct {
    const lr_region *region;
    const lr_whitened *whitened;
    lr_fit *fit;
    int subkeys, traces, width, axes;
    lr_leakage *leakage;
    lr_waveform waveform;
    lr_by_axis by_sample; /* each subkey's filter, or its covariances */
    const float *predicted;
    float *filtered;
} refinement;

size_t lr_refine_bytes(size_t subkeys, size_t traces)
{
    return lr_leakage_bytes(subkeys, traces) + subkeys * traces * sizeof(float);
}

static void add_covariances(void *context, const float *block, size_t first_trace, size_t rows)
{
    refinement *self = context;
    cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, self->subkeys, self->width, (int)rows,
                1 / sqrtf((float)self->traces), self->predicted + first_trace, self->traces, block,
                self->width, 1, (float *)self->by_sample, LR_WIDEST_REGION);
}

static double measure_overlap(const refinement *self)
{
    double overlap = 0;
    for (size_t trace = 0; trace < self->region->traces; trace++) {
        double total = 0;
        for (size_t subkey = 0; subkey < self->region->subkeys; subkey++) {
            double predicted = self->predicted[subkey * self->region->traces + trace];
            overlap += 2 * total * predicted;
            total += predicted;
        }
    }
    return overlap / self->traces;
}

static lr_status learn_waveform(refinement *self, lr_error *error)
{
    self->predicted = lr_leakage_predict(self->leakage, self->fit);
    memset(self->by_sample, 0, sizeof self->by_sample);
    LR_TRY(lr_region_visit(self->region, self->whitened->part, self->region->traces,
                           add_covariances, self, error));
    cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasTrans, self->subkeys, self->axes, self->width, 1,
                (float *)self->by_sample, LR_WIDEST_REGION, self->whitened->transform, self->width,
                0, (float *)self->waveform.means, LR_WIDEST_REGION);
    lr_waveform_add_up(&self->waveform);
    self->fit->strength = lr_waveform_next_strength(&self->waveform, self->fit->strength);
    return LR_OK;
}

static void apply_filters(void *context, const float *block, size_t first_trace, size_t rows)
{
    refinement *self = context;
    cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasTrans, self->subkeys, (int)rows, self->width, 1,
                (float *)self->by_sample, LR_WIDEST_REGION, block, self->width, 0,
                self->filtered + first_trace, self->traces);
}

static void standardise(float *values, size_t count)
{
    double total = 0, squares = 0;
    for (size_t i = 0; i < count; i++) {
        total += values[i];
        squares += (double)values[i] * values[i];
    }
    double mean = total / (double)count, variance = squares / (double)count - mean * mean;
    double scale = variance > 0 ? 1 / sqrt(variance) : 0;
    for (size_t i = 0; i < count; i++) {
        values[i] = (float)((values[i] - mean) * scale);
    }
}

static lr_status filter_traces(refinement *self, lr_error *error)
{
    for (size_t subkey = 0; subkey < self->region->subkeys; subkey++) {
        float estimate[LR_WIDEST_REGION];
        lr_waveform_estimate(&self->waveform, self->fit->strength, subkey, estimate);
        cblas_sgemv(CblasRowMajor, CblasTrans, self->axes, self->width, 1,
                    self->whitened->transform, self->width, estimate, 1, 0, self->by_sample[subkey],
                    1);
    }
    LR_TRY(lr_region_visit(self->region, self->whitened->part, self->region->traces, apply_filters,
                           self, error));
    for (size_t subkey = 0; subkey < self->region->subkeys; subkey++) {
        standardise(self->filtered + subkey * self->region->traces, self->region->traces);
    }
    return LR_OK;
}

/* In nats. */
static double entropy_of(const refinement *self)
{
    double entropy = 0;
    for (size_t subkey = 0; subkey < self->region->subkeys; subkey++) {
        for (size_t guess = 0; guess < self->region->guesses; guess++) {
            double posterior = self->fit->posteriors[subkey][guess];
            entropy -= posterior > 0 ? posterior * log(posterior) : 0;
        }
    }
    return entropy;
}

/* Subkeys whose texts are related have correlated predictions, and so seem to share a waveform
 * without any leakage. The search could not see that, so it is taken off the evidence here. Only
 * the correlation beyond `usual` counts: chance gives some, and so does fitting all subkeys to the
 * same traces. */
static void discount_overlap(refinement *self)
{
    lr_fit *fit = self->fit;
    double pairs = self->subkeys * (self->subkeys - 1);
    double usual = 3 * sqrt(2 * pairs / self->traces) +
                   pairs * fmin(fit->strength / self->traces, 1.0 / self->subkeys);
    double excess = fmax(measure_overlap(self) - usual, 0);
    fit->evidence += lr_waveform_evidence(&self->waveform, fit->strength, excess) -
                     lr_waveform_evidence(&self->waveform, fit->strength, 0);
}

static lr_status run(refinement *self, double needed, lr_error *error)
{
    lr_waveform_start(self->whitened, self->fit->ridge, &self->waveform);
    LR_TRY(learn_waveform(self, error));
    discount_overlap(self);
    for (unsigned round = 0;
         round < MOST_ROUNDS && self->fit->evidence > needed && entropy_of(self) > 1e-3; round++) {
        if (round > 0) {
            LR_TRY(learn_waveform(self, error));
        }
        LR_TRY(filter_traces(self, error));
        for (unsigned i = 0; i < LEAKAGE_ROUNDS; i++) {
            lr_leakage_improve(self->leakage, self->filtered, self->fit);
        }
    }
    return LR_OK;
}

lr_status lr_refine(lr_joint_search *search, double needed, lr_error *error)
{
    const lr_region *region = &search->region;
    refinement *self = calloc(1, sizeof *self);
    if (!self) {
        return LR_OUT_OF_MEMORY(error);
    }
    self->region = region;
    self->whitened = &search->whitened;
    self->fit = &search->fit;
    self->subkeys = (int)region->subkeys;
    self->traces = (int)region->traces;
    self->width = (int)lr_range_length(search->whitened.part);
    self->axes = (int)search->whitened.axes;
    self->filtered = lr_allocate(region->subkeys * region->traces, sizeof(float));
    /* All the subkeys together explain at most the whole of a filtered trace. */
    double amplitude =
        sqrt(fmin(search->fit.strength / (double)region->traces, 1 / (double)region->subkeys));
    lr_status status = lr_leakage_create(region, amplitude, &self->leakage, error);
    if (status == LR_OK) {
        status = self->filtered ? run(self, needed, error) : LR_OUT_OF_MEMORY(error);
    }
    lr_leakage_free(self->leakage);
    free(self->filtered);
    free(self);
    return status;
}
