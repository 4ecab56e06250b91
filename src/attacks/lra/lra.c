/* Linear regression analysis. With L L' the Gram matrix of the functions and c their covariances
 * with a sample, the fit explains |z|^2 of its variation, where L z = c. A peak is R^2. */
#include "attacks/distinguisher.h"
#include "attacks/lra/basis.h"
#include "attacks/peaks.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "base/sizes.h"

#include <stdlib.h>
#include <string.h>

/* An odd distance between the functions' covariances spreads them over the cache. */
enum { STRIDE = LR_MAX_GUESSES + 1 };

typedef struct {
    const lr_accumulator *sums;
    const lr_resources *resources;
    unsigned degree;
    lr_kernels kernels;
    lr_sums_panel *panels;
    lr_scores *peaks; /* each task has its own subkey's part */
} scoring;

/* Solves L' w = z. A parity goes from +1 to -1 as its bit is set. */
static void record_weights(const lr_factor *factor, const lr_panel *solved, size_t lane,
                           double *weights, size_t bits)
{
    double rest[LR_MOST_FUNCTIONS];
    for (size_t i = 0; i < factor->rank; i++) {
        rest[i] = solved[i].lane[lane];
    }
    memset(weights, 0, bits * sizeof *weights);
    for (size_t i = factor->rank; i-- > 0;) {
        const double *row = factor->triangle + i * (i + 1) / 2;
        double coefficient = rest[i] * row[i];
        for (size_t j = 0; j < i; j++) {
            rest[j] -= coefficient * row[j];
        }
        if (factor->order[i] < bits) {
            weights[factor->order[i]] = -2 * coefficient;
        }
    }
}

static void offer_guess(const scoring *job, const lr_sums_panel *panel, const lr_factor *factor,
                        const lr_panel *covariances, size_t at)
{
    lr_scores *peaks = job->peaks;
    lr_panel solved[LR_MOST_FUNCTIONS], explained;
    job->kernels.solve_triangle(factor->triangle, factor->rank, covariances, factor->order, STRIDE,
                                solved, &explained);
    size_t best = 0;
    for (size_t i = 0; i < panel->width; i++) {
        explained.lane[i] *= panel->inverse_variation.lane[i];
        best = explained.lane[i] > explained.lane[best] ? i : best;
    }
    for (size_t i = 0; peaks->timeline.marked && i < panel->width; i++) {
        lr_peaks_note(peaks, at / peaks->guesses, at % peaks->guesses,
                      job->sums->first_sample + panel->first + i, explained.lane[i]);
    }
    double square = explained.lane[best];
    if (lr_peaks_offer(peaks, at, square, square, job->sums->first_sample + panel->first + best)) {
        record_weights(factor, solved, best, peaks->weights + at * peaks->weight_count,
                       peaks->weight_count);
    }
}

static lr_status offer_with(const scoring *job, size_t subkey, unsigned worker,
                            const lr_basis *basis, lr_panel *covariances, lr_error *error)
{
    size_t guesses = job->peaks->guesses;
    for (const lr_sums_panel *panel = job->panels;
         panel < job->panels + lr_sums_panel_count(job->sums); panel++) {
        LR_TRY(lr_poll(worker ? NULL : job->resources, error));
        lr_projector projector;
        lr_projector_start(&projector, job->sums, &job->kernels, panel, subkey);
        for (size_t i = 0; i < basis->count; i++) {
            lr_project(&projector, basis->functions[i], covariances + i * STRIDE);
        }
        for (size_t guess = 0; guess < guesses; guess++) {
            offer_guess(job, panel, &basis->factors[guess], covariances + guess,
                        subkey * guesses + guess);
        }
    }
    return LR_OK;
}

static lr_status offer_subkey(void *shared, size_t subkey, unsigned worker, lr_error *error)
{
    const scoring *job = shared;
    lr_basis basis;
    lr_status status =
        lr_basis_create(job->sums, &job->kernels, subkey, job->degree, &basis, error);
    lr_panel *covariances = lr_allocate(basis.count * STRIDE, sizeof *covariances);
    if (status == LR_OK) {
        status = covariances ? offer_with(job, subkey, worker, &basis, covariances, error)
                             : LR_OUT_OF_MEMORY(error);
    }
    free(covariances);
    lr_basis_free(&basis);
    return status;
}

/* With no more traces than functions, every guess fits. */
static bool is_saturated(const lr_target *target, unsigned degree, size_t traces)
{
    return traces <= lr_basis_size(target, degree) + 1;
}

static lr_status offer(const lr_accumulator *sums, const lr_scoring *settings,
                       const lr_resources *resources, lr_scores *peaks, lr_error *error)
{
    LR_TRY(lr_lra_check_degree(settings->lra_degree, error));
    if (!peaks->weights) {
        peaks->weight_count = sums->target->info.value_bits;
        peaks->weights = lr_allocate_zeroed(peaks->subkeys * peaks->guesses * peaks->weight_count,
                                            sizeof(double));
    }
    size_t panels = lr_sums_panel_count(sums);
    scoring job = {sums,
                   resources,
                   settings->lra_degree,
                   lr_kernels_in_use(),
                   lr_allocate(panels, sizeof(lr_sums_panel)),
                   peaks};
    lr_status status = peaks->weights && job.panels ? LR_OK : LR_OUT_OF_MEMORY(error);
    if (status == LR_OK && !is_saturated(sums->target, job.degree, sums->traces)) {
        for (size_t i = 0; i < panels; i++) {
            job.panels[i] = lr_sums_open_panel(sums, i);
        }
        lr_resources fewer = lr_copy_resources(resources);
        fewer.threads = lr_worker_count(resources, lr_memory_limit(resources) / 10 /
                                                       lr_basis_bytes(sums->target, job.degree));
        status = lr_parallel(&fewer, peaks->subkeys, offer_subkey, &job, error);
    }
    free(job.panels);
    return status;
}

static void finish(const lr_target *target, const lr_scoring *settings, size_t traces,
                   lr_scores *peaks)
{
    bool saturated = is_saturated(target, settings->lra_degree, traces);
    size_t functions = lr_basis_size(target, settings->lra_degree) + 1;
    /* A design with few traces to spare is ill-conditioned, and rounds the more. */
    lr_peaks_restore_ties(peaks, 1e-9 * (double)functions / (double)traces);
    for (size_t i = 0; i < peaks->subkeys * peaks->guesses; i++) {
        peaks->statistic[i] = saturated ? 1 : fmin(peaks->log_likelihood[i], 1);
        peaks->log_likelihood[i] = saturated ? 0 : peaks->statistic[i];
    }
    lr_fit_log_likelihoods(peaks, saturated ? 0 : (double)(traces - functions));
}

static bool has_traces_to_spare(const lr_scoring_job *job)
{
    return !is_saturated(job->target, job->scoring.lra_degree,
                         lr_range_length(job->selection.rows) / 2);
}

const lr_distinguisher lr_lra = {
    .name = "lra",
    .statistic = "R^2",
    .needs = LR_NEEDS_SUMS | LR_NEEDS_DEGREE,
    .has_timelines = true,
    .suits_products = true,
    .applies = has_traces_to_spare,
    .offer = offer,
    .finish = finish,
};

lr_status lr_lra_scores(const lr_accumulator *sums, unsigned degree, const lr_resources *resources,
                        lr_scores *scores, lr_error *error)
{
    return lr_score_accumulator(&lr_lra, sums, (lr_scoring){.lra_degree = degree}, resources,
                                scores, error);
}
