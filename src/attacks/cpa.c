/* Correlation power analysis. During the scan a guess's peak is rho^2, and its statistic only
 * carries rho's sign. */
#include "attacks/covariance.h"
#include "attacks/distinguisher.h"
#include "attacks/peaks.h"
#include "attacks/wide_fit.h"
#include "base/error.h"
#include "base/sizes.h"

#include <math.h>

/* A task's panels share each subkey's part of the sums, which is then fetched once. */
enum { PANELS_IN_A_TASK = LR_LINE / LR_PANEL };

static void offer_panel(const lr_covariance *model, const lr_sums_panel *panel, size_t subkey,
                        lr_scores *peaks)
{
    size_t guesses = peaks->guesses;
    const double *inverse_variations = model->inverse_variations + subkey * guesses;
    lr_panel covariance[LR_MAX_GUESSES];
    lr_covariance_of(model, panel, subkey, covariance);

    for (size_t guess = 0; peaks->timeline.marked && guess < guesses; guess++) {
        for (size_t i = 0; i < panel->width; i++) {
            double size = fabs(covariance[guess].lane[i]) *
                          sqrt(panel->inverse_variation.lane[i] * inverse_variations[guess]);
            lr_peaks_note(peaks, subkey, guess, model->sums->first_sample + panel->first + i, size);
        }
    }
    uint16_t higher[LR_MAX_GUESSES];
    size_t count = model->kernels.find_higher_squares(
        covariance, &panel->inverse_variation, inverse_variations,
        peaks->log_likelihood + subkey * guesses, guesses, higher);
    for (const uint16_t *guess = higher; guess < higher + count; guess++) {
        for (size_t i = 0; i < panel->width; i++) {
            double value = covariance[*guess].lane[i];
            double square =
                value * value * panel->inverse_variation.lane[i] * inverse_variations[*guess];
            lr_peaks_offer(peaks, subkey * guesses + *guess, square, value,
                           model->sums->first_sample + panel->first + i);
        }
    }
}

static lr_status offer_panels(void *shared, size_t index, unsigned worker, lr_scores *peaks,
                              lr_error *error)
{
    (void)worker, (void)error;
    const lr_covariance *model = shared;
    size_t first = index * PANELS_IN_A_TASK;
    size_t count = lr_min(PANELS_IN_A_TASK, lr_sums_panel_count(model->sums) - first);
    lr_sums_panel panels[PANELS_IN_A_TASK];
    for (size_t i = 0; i < count; i++) {
        panels[i] = lr_sums_open_panel(model->sums, first + i);
    }
    for (size_t subkey = 0; subkey < peaks->subkeys; subkey++) {
        for (size_t i = 0; i < count; i++) {
            offer_panel(model, &panels[i], subkey, peaks);
        }
    }
    return LR_OK;
}

typedef struct {
    const lr_accumulator *sums;
    lr_scores *peaks;
} wide_scoring;

static void predict_wide(void *shared, size_t guess, const lr_label *inputs, size_t count,
                         double *out)
{
    const lr_target *target = ((const wide_scoring *)shared)->sums->target;
    for (size_t i = 0; i < count; i++) {
        out[i] = lr_wide_leakage(target, inputs[i], guess);
    }
}

static void offer_wide(void *shared, const lr_wide_guess *fit, double *scratch)
{
    (void)scratch;
    const wide_scoring *job = shared;
    lr_scores *peaks = job->peaks;
    size_t at = fit->subkey * peaks->guesses + fit->guess;
    double inverse = *fit->gram > 0 ? 1 / *fit->gram : 0;
    for (size_t index = 0; index < fit->panel_count; index++) {
        const lr_sums_panel *panel = &fit->panels[index];
        for (size_t i = 0; i < panel->width; i++) {
            double value = fit->covariances[index].lane[i];
            double square = value * value * panel->inverse_variation.lane[i] * inverse;
            size_t sample = job->sums->first_sample + panel->first + i;
            lr_peaks_offer(peaks, at, square, value, sample);
            if (peaks->timeline.marked) {
                lr_peaks_note(peaks, fit->subkey, fit->guess, sample, sqrt(square));
            }
        }
    }
}

static lr_status offer(const lr_accumulator *sums, const lr_scoring *settings,
                       const lr_resources *resources, lr_scores *peaks, lr_error *error)
{
    (void)settings;
    if (lr_target_is_wide(sums->target)) {
        lr_wide_fit fit = {sums, 1, predict_wide, offer_wide, &(wide_scoring){sums, peaks}};
        return lr_wide_fit_run(&fit, resources, error);
    }
    lr_covariance model;
    LR_TRY(lr_covariance_create(sums, resources, &model, error));
    lr_status status =
        lr_peaks_collect(resources, lr_divide_up(lr_sums_panel_count(sums), PANELS_IN_A_TASK),
                         offer_panels, &model, peaks, error);
    lr_covariance_free(&model);
    return status;
}

static void finish(const lr_target *target, const lr_scoring *settings, size_t traces,
                   lr_scores *peaks)
{
    (void)target, (void)settings;
    lr_peaks_restore_ties(peaks, 1e-9 / (double)traces);
    for (size_t i = 0; i < peaks->subkeys * peaks->guesses; i++) {
        double square = fmin(peaks->log_likelihood[i], 1);
        peaks->statistic[i] = square > 0 ? copysign(sqrt(square), peaks->statistic[i]) : 0;
    }
    lr_fit_log_likelihoods(peaks, (double)traces);
}

const lr_distinguisher lr_cpa = {
    .name = "cpa",
    .statistic = "rho",
    .needs = LR_NEEDS_SUMS,
    .has_timelines = true,
    .suits_products = true,
    .takes_large_tables = true,
    .for_key_addition = &lr_cpa_of_key_addition,
    .offer = offer,
    .finish = finish,
};

lr_status lr_cpa_scores(const lr_accumulator *sums, const lr_resources *resources,
                        lr_scores *scores, lr_error *error)
{
    return lr_score_accumulator(&lr_cpa, sums, (lr_scoring){0}, resources, scores, error);
}
