/* Correlation power analysis. With c[t] the sum of (x - mean) over the traces of text t, a guess's
 * covariance is the sum of c[t] * y(t xor guess): one xor convolution gives it for all guesses. */
#include "base/error.h"
#include "base/memory.h"
#include "stats/peaks.h"
#include "stats/scorer.h"
#include "stats/sums.h"

#include <math.h>
#include <stdlib.h>

/* Rounding leaves rho^2 this uncertain, and a perfect fit must stay finite. */
#define LEAST_UNEXPLAINED 0x1p-40

typedef struct {
    double sizes[LR_MAX_TEXTS];
    double filter[LR_MAX_TEXTS];              /* the model's spectrum, over the number of texts */
    double inverse_variation[LR_MAX_GUESSES]; /* 1 / sum (y - mean)^2; 0 if y is constant */
} subkey_model;

typedef struct {
    const lr_accumulator *sums;
    lr_kernels kernels;
    subkey_model *models;
} scoring;

static void measure_variation(const lr_prediction *prediction, const lr_accumulator *sums,
                              subkey_model *model)
{
    size_t guesses = sums->target->info.guesses;
    double total[LR_MAX_GUESSES] = {0};
    double squares[LR_MAX_GUESSES] = {0};
    const double *origin = NULL; /* a value that occurs, so that a constant gives exactly 0 */
    for (size_t text = 0; text < sums->target->texts; text++) {
        double size = model->sizes[text];
        if (size == 0) {
            continue;
        }
        origin = origin ? origin : prediction->leakage[text];
        for (size_t guess = 0; guess < guesses; guess++) {
            double y = prediction->leakage[text][guess] - origin[guess];
            total[guess] += size * y;
            squares[guess] += size * y * y;
        }
    }
    for (size_t guess = 0; guess < guesses; guess++) {
        double variation = squares[guess] - total[guess] * total[guess] / (double)sums->traces;
        model->inverse_variation[guess] = variation > 0 ? 1 / variation : 0;
    }
}

static void prepare_model(const scoring *job, size_t subkey, subkey_model *model)
{
    const lr_prediction *prediction = lr_target_prediction(job->sums->target, subkey);
    size_t texts = job->sums->target->texts;
    lr_panel spectrum[LR_MAX_TEXTS];
    for (size_t text = 0; text < texts; text++) {
        model->sizes[text] = (double)job->sums->class_sizes[subkey * texts + text];
        spectrum[text] = (lr_panel){{prediction->leakage[0][text] / (double)texts}};
    }
    job->kernels.walsh_panels(spectrum, NULL, texts, spectrum);
    for (size_t text = 0; text < texts; text++) {
        model->filter[text] = text ? spectrum[text].lane[0] : 0; /* the mean adds only rounding */
    }
    measure_variation(prediction, job->sums, model);
}

static void offer_subkey(const scoring *job, const lr_sums_panel *panel, size_t subkey,
                         lr_scores *peaks)
{
    const subkey_model *model = &job->models[subkey];
    size_t guesses = peaks->guesses;
    lr_panel covariance[LR_MAX_GUESSES];
    lr_sums_centre(job->sums, &job->kernels, panel, subkey, model->sizes, covariance);
    job->kernels.walsh_panels(covariance, NULL, guesses, covariance);
    job->kernels.walsh_panels(covariance, model->filter, guesses, covariance);

    uint16_t higher[LR_MAX_GUESSES];
    size_t count = job->kernels.find_higher_squares(
        covariance, &panel->inverse_variation, model->inverse_variation,
        peaks->log_likelihood + subkey * guesses, guesses, higher);
    for (const uint16_t *guess = higher; guess < higher + count; guess++) {
        for (size_t i = 0; i < panel->width; i++) {
            double value = covariance[*guess].lane[i];
            double square =
                value * value * panel->inverse_variation.lane[i] * model->inverse_variation[*guess];
            lr_peaks_offer(peaks, subkey * guesses + *guess, square, value,
                           job->sums->first_sample + panel->first + i);
        }
    }
}

static lr_status offer_panel(void *shared, size_t index, unsigned worker, lr_scores *peaks,
                             lr_error *error)
{
    (void)worker, (void)error;
    const scoring *job = shared;
    lr_sums_panel panel = lr_sums_open_panel(job->sums, index);
    for (size_t subkey = 0; subkey < peaks->subkeys; subkey++) {
        offer_subkey(job, &panel, subkey, peaks);
    }
    return LR_OK;
}

/* Until the finish, a peak is rho^2 and its statistic only has rho's sign. */
static lr_status offer(const lr_accumulator *sums, const lr_resources *resources, lr_scores *peaks,
                       lr_error *error)
{
    scoring job = {sums, lr_kernels_in_use(), lr_allocate(peaks->subkeys, sizeof(subkey_model))};
    if (!job.models) {
        return LR_OUT_OF_MEMORY(error);
    }
    for (size_t subkey = 0; subkey < peaks->subkeys; subkey++) {
        prepare_model(&job, subkey, &job.models[subkey]);
    }
    lr_status status =
        lr_peaks_collect(resources, lr_sums_panel_count(sums), offer_panel, &job, peaks, error);
    free(job.models);
    return status;
}

static void finish(lr_scores *peaks, size_t traces)
{
    lr_peaks_restore_ties(peaks, 1e-9 / (double)traces);
    for (size_t i = 0; i < peaks->subkeys * peaks->guesses; i++) {
        double square = fmin(peaks->log_likelihood[i], 1);
        peaks->statistic[i] = square > 0 ? copysign(sqrt(square), peaks->statistic[i]) : 0;
        peaks->log_likelihood[i] =
            -0.5 * (double)traces * log1p(-fmin(square, 1 - LEAST_UNEXPLAINED));
    }
}

const lr_scorer lr_cpa_scorer = {&lr_sums_kind, offer, finish};
