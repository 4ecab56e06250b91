/* Regression of the model on a window of neighbouring samples. With M the triangle that makes the
 * window's samples orthonormal and c their covariances with the model, the fit explains |M c|^2 of
 * the model's variation. M does not depend on the guess, and c is CPA's. A peak is R^2. */
#include "attacks/covariance.h"
#include "attacks/distinguisher.h"
#include "attacks/peaks.h"
#include "base/error.h"
#include "base/sizes.h"
#include "stats/products.h"

#include <string.h>

enum {
    PANELS_IN_A_TASK = 16, /* of windows; their samples reach a panel or two further */
    WINDOWS_IN_A_TASK = PANELS_IN_A_TASK * LR_PANEL,
    LARGEST_TRIANGLE = LR_MAX_WINDOW * (LR_MAX_WINDOW + 1) / 2,
};

typedef struct {
    lr_covariance model;
    const lr_accumulator *products;
    size_t width, windows;
} scoring;

typedef struct {
    double at_lag[LR_MAX_WINDOW];
} centred_products;

static size_t row_start(size_t row)
{
    return row * (row + 1) / 2;
}

/* Gram-Schmidt, into one lane of a zeroed triangle. A sample that is flat, or that the earlier ones
 * determine but for rounding, keeps a row of zeros. */
static void orthonormalise(const centred_products *samples, size_t width, lr_panel *triangle,
                           size_t lane)
{
    for (size_t i = 0; i < width; i++) {
        double variation = samples[i].at_lag[0], left = variation;
        double row[LR_MAX_WINDOW] = {0};
        row[i] = 1;
        for (size_t k = 0; k < i; k++) {
            const lr_panel *earlier = triangle + row_start(k);
            double along = 0;
            for (size_t j = 0; j <= k; j++) {
                along += earlier[j].lane[lane] * samples[j].at_lag[i - j];
            }
            for (size_t j = 0; j <= k; j++) {
                row[j] -= along * earlier[j].lane[lane];
            }
            left -= along * along;
        }
        if (variation > 0 && isnormal(variation) && left > 0x1p-40 * variation) {
            double scale = 1 / sqrt(left);
            for (size_t j = 0; j <= i; j++) {
                triangle[row_start(i) + j].lane[lane] = row[j] * scale;
            }
        }
    }
}

/* One task's windows, which start at the samples from `first` on. */
typedef struct {
    lr_panel triangles[PANELS_IN_A_TASK * LARGEST_TRIANGLE];
    lr_sums_panel panels[PANELS_IN_A_TASK + LR_WINDOW_PANELS - 1];
    size_t first, count, panel_count;
} stretch;

static void open_stretch(const scoring *job, size_t index, stretch *part)
{
    part->first = index * WINDOWS_IN_A_TASK;
    part->count = lr_min(WINDOWS_IN_A_TASK, job->windows - part->first);
    size_t samples = part->count + job->width - 1, size = row_start(job->width);
    part->panel_count = lr_divide_up(samples, LR_PANEL);
    for (size_t i = 0; i < part->panel_count; i++) {
        part->panels[i] = lr_sums_open_panel(job->model.sums, index * PANELS_IN_A_TASK + i);
    }
    centred_products centred[WINDOWS_IN_A_TASK + LR_MAX_WINDOW - 1] = {0};
    for (size_t i = 0; i < samples; i++) {
        lr_products_centre(job->products, part->first + i, centred[i].at_lag);
    }
    memset(part->triangles, 0, PANELS_IN_A_TASK * size * sizeof(lr_panel));
    for (size_t i = 0; i < part->count; i++) {
        orthonormalise(centred + i, job->width, part->triangles + i / LR_PANEL * size,
                       i % LR_PANEL);
    }
}

static void offer_fit(const scoring *job, const lr_window_fit *fit, lr_range windows, size_t subkey,
                      lr_scores *peaks)
{
    lr_panel shares[LR_MAX_GUESSES];
    uint16_t higher[LR_MAX_GUESSES];
    size_t count = job->model.kernels.fit_windows(fit, shares, higher);
    for (const uint16_t *guess = higher; guess < higher + count; guess++) {
        for (size_t i = 0; i < lr_range_length(windows); i++) {
            double share = shares[*guess].lane[i];
            lr_peaks_offer(peaks, subkey * peaks->guesses + *guess, share, share,
                           job->model.sums->first_sample + windows.begin + i);
        }
    }
}

static void offer_subkey(const scoring *job, const stretch *part, size_t subkey, lr_scores *peaks)
{
    lr_window_fit fit = {.width = job->width,
                         .count = peaks->guesses,
                         .scales = job->model.inverse_variations + subkey * peaks->guesses,
                         .peaks = peaks->log_likelihood + subkey * peaks->guesses};
    lr_panel ring[LR_WINDOW_PANELS][LR_MAX_GUESSES];
    size_t span = lr_window_panels(job->width), ready = 0;
    for (size_t panel = 0; panel * LR_PANEL < part->count; panel++) {
        for (; ready < lr_min(panel + span, part->panel_count); ready++) {
            lr_covariance_of(&job->model, &part->panels[ready], subkey,
                             ring[ready % LR_WINDOW_PANELS]);
        }
        for (size_t i = 0; i < span; i++) { /* no window reaches a panel that is absent */
            fit.values[i] = ring[lr_min(panel + i, ready - 1) % LR_WINDOW_PANELS];
        }
        fit.triangle = part->triangles + panel * row_start(job->width);
        lr_range windows = {part->first + panel * LR_PANEL,
                            part->first + lr_min((panel + 1) * LR_PANEL, part->count)};
        offer_fit(job, &fit, windows, subkey, peaks);
    }
}

static lr_status offer_stretch(void *shared, size_t index, unsigned worker, lr_scores *peaks,
                               lr_error *error)
{
    (void)worker, (void)error;
    stretch part;
    open_stretch(shared, index, &part);
    for (size_t subkey = 0; subkey < peaks->subkeys; subkey++) {
        offer_subkey(shared, &part, subkey, peaks);
    }
    return LR_OK;
}

/* With so few traces, every guess fits. */
static bool is_saturated(size_t window, size_t traces)
{
    return traces <= window + 1;
}

static lr_status offer(const lr_accumulator *sums, const lr_scoring *settings,
                       const lr_resources *resources, lr_scores *peaks, lr_error *error)
{
    scoring job = {.products = settings->products,
                   .width = settings->window,
                   .windows = sums->samples - settings->window + 1};
    if (is_saturated(job.width, sums->traces)) {
        for (size_t i = 0; i < peaks->subkeys * peaks->guesses; i++) {
            lr_peaks_offer(peaks, i, 1, 1, sums->first_sample);
        }
        return LR_OK;
    }
    LR_TRY(lr_covariance_create(sums, resources, &job.model, error));
    lr_status status = lr_peaks_collect(resources, lr_divide_up(job.windows, WINDOWS_IN_A_TASK),
                                        offer_stretch, &job, peaks, error);
    lr_covariance_free(&job.model);
    return status;
}

static void finish(const lr_target *target, const lr_scoring *settings, size_t traces,
                   lr_scores *peaks)
{
    (void)target;
    bool saturated = is_saturated(settings->window, traces);
    lr_peaks_restore_ties(peaks, 1e-9 / (double)traces);
    for (size_t i = 0; i < peaks->subkeys * peaks->guesses; i++) {
        peaks->statistic[i] = fmin(peaks->log_likelihood[i], 1);
        peaks->log_likelihood[i] = saturated ? 0 : peaks->statistic[i];
    }
    lr_fit_log_likelihoods(peaks, saturated ? 0 : (double)(traces - settings->window));
}

static bool has_traces_to_spare(const lr_scoring_job *job)
{
    return !is_saturated(lr_job_window(job), lr_range_length(job->selection.rows) / 2);
}

/* Neighbouring columns of products are not neighbours in time, so it does not suit them. */
const lr_distinguisher lr_window = {
    .name = "window",
    .statistic = "R^2",
    .needs = LR_NEEDS_SUMS | LR_NEEDS_NEIGHBOURS,
    .applies = has_traces_to_spare,
    .offer = offer,
    .finish = finish,
};

lr_status lr_window_scores(const lr_accumulator *sums, const lr_accumulator *products,
                           const lr_resources *resources, lr_scores *scores, lr_error *error)
{
    LR_TRY(lr_accumulator_check_result(products, &lr_products_kind, error));
    if (sums->traces != products->traces || sums->samples != products->samples ||
        sums->type != products->type) {
        return LR_FAIL(error, LR_BAD_ARGUMENT, "the sums and the products are of different traces");
    }
    lr_scoring settings = {.window = lr_products_window(products), .products = products};
    return lr_score_accumulator(&lr_window, sums, settings, resources, scores, error);
}
