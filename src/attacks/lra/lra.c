/* Linear regression analysis. With L L' the Gram matrix of the functions and c their covariances
 * with a sample, the fit explains |z|^2 of its variation, where L z = c. A peak is R^2. */
#include "attacks/distinguisher.h"
#include "attacks/lra/basis.h"
#include "attacks/peaks.h"
#include "attacks/wide_fit.h"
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
    lr_scores *peaks;         /* each task has its own subkey's part */
    lr_value_counts *scratch; /* for each worker */
    /* For a wide table: */
    size_t functions;
    uint16_t parities[LR_MOST_FUNCTIONS];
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
                        const lr_panel *covariances, size_t stride, size_t at)
{
    lr_scores *peaks = job->peaks;
    lr_panel solved[LR_MOST_FUNCTIONS], explained;
    job->kernels.solve_triangle(factor->triangle, factor->rank, covariances, factor->order, stride,
                                solved, &explained);
    unsigned reached = 0;
    for (size_t i = 0; i < LR_PANEL; i++) {
        explained.lane[i] *= panel->inverse_variation.lane[i];
        reached |= explained.lane[i] >= peaks->log_likelihood[at];
    }
    for (size_t i = 0; peaks->timeline.marked && i < panel->width; i++) {
        lr_peaks_note(peaks, at / peaks->guesses, at % peaks->guesses,
                      job->sums->first_sample + panel->first + i, explained.lane[i]);
    }
    size_t best = 0;
    for (size_t i = 1; reached && i < panel->width; i++) {
        best = explained.lane[i] > explained.lane[best] ? i : best;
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
            offer_guess(job, panel, &basis->factors[guess], covariances + guess, STRIDE,
                        subkey * guesses + guess);
        }
    }
    return LR_OK;
}

static lr_status offer_subkey(void *shared, size_t subkey, unsigned worker, lr_error *error)
{
    const scoring *job = shared;
    lr_basis basis;
    lr_status status = lr_basis_create(job->sums, &job->kernels, subkey, job->degree,
                                       &job->scratch[worker], &basis, error);
    lr_panel *covariances = lr_allocate(basis.count * STRIDE, sizeof *covariances);
    if (status == LR_OK) {
        status = covariances ? offer_with(job, subkey, worker, &basis, covariances, error)
                             : LR_OUT_OF_MEMORY(error);
    }
    free(covariances);
    lr_basis_free(&basis);
    return status;
}

static void evaluate_wide(void *shared, size_t guess, const lr_label *inputs, size_t count,
                          double *out)
{
    const scoring *job = shared;
    lr_basis_evaluate(job->sums->target, job->parities, job->functions, guess, inputs, count, out);
}

static void offer_wide(void *shared, const lr_wide_guess *fit, double *scratch)
{
    const scoring *job = shared;
    lr_factor factor = {.triangle = scratch + job->functions * job->functions};
    lr_factorise(fit->gram, job->functions, job->sums->traces, scratch, &factor);
    for (size_t i = 0; i < fit->panel_count; i++) {
        offer_guess(job, &fit->panels[i], &factor, fit->covariances + i, fit->panel_count,
                    fit->subkey * job->peaks->guesses + fit->guess);
    }
}

static lr_status offer_all(scoring *job, lr_error *error)
{
    const lr_target *target = job->sums->target;
    if (lr_target_is_wide(target)) {
        job->functions =
            target->wide.value ? lr_list_parities(target, job->degree, job->parities) : job->degree;
        lr_wide_fit fit = {job->sums, job->functions, evaluate_wide, offer_wide, job};
        return lr_wide_fit_run(&fit, job->resources, error);
    }
    for (size_t i = 0; i < lr_sums_panel_count(job->sums); i++) {
        job->panels[i] = lr_sums_open_panel(job->sums, i);
    }
    lr_resources fewer = lr_copy_resources(job->resources);
    fewer.threads = lr_worker_count(job->resources, lr_memory_limit(job->resources) / 10 /
                                                        lr_basis_bytes(target, job->degree));
    job->scratch = lr_allocate(lr_worker_count(&fewer, job->peaks->subkeys), sizeof *job->scratch);
    lr_status status = job->scratch
                           ? lr_parallel(&fewer, job->peaks->subkeys, offer_subkey, job, error)
                           : LR_OUT_OF_MEMORY(error);
    free(job->scratch);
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
        peaks->weight_count = lr_target_value_bits(sums->target);
        peaks->weights = lr_allocate_zeroed(peaks->subkeys * peaks->guesses * peaks->weight_count,
                                            sizeof(double));
    }
    size_t panels = lr_sums_panel_count(sums);
    scoring job = {sums,
                   resources,
                   settings->lra_degree,
                   lr_kernels_in_use(),
                   lr_allocate(panels, sizeof(lr_sums_panel)),
                   .peaks = peaks};
    lr_status status = peaks->weights && job.panels ? LR_OK : LR_OUT_OF_MEMORY(error);
    if (status == LR_OK && !is_saturated(sums->target, job.degree, sums->traces)) {
        status = offer_all(&job, error);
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

static lr_status check(const lr_scoring_job *job, lr_error *error)
{
    LR_TRY(lr_lra_check_degree(job->scoring.lra_degree, error));
    size_t functions = lr_basis_size(job->target, job->scoring.lra_degree);
    return functions <= LR_MOST_FUNCTIONS
               ? LR_OK
               : LR_FAIL(error, LR_BAD_ARGUMENT,
                         "lra of degree %u on %u bits has %zu functions, more than the limit of %d",
                         job->scoring.lra_degree, lr_target_value_bits(job->target), functions,
                         LR_MOST_FUNCTIONS);
}

const lr_distinguisher lr_lra = {
    .name = "lra",
    .statistic = "R^2",
    .needs = LR_NEEDS_SUMS | LR_NEEDS_DEGREE,
    .has_timelines = true,
    .suits_products = true,
    .takes_large_tables = true,
    .applies = has_traces_to_spare,
    .check = check,
    .offer = offer,
    .finish = finish,
};

lr_status lr_lra_scores(const lr_accumulator *sums, unsigned degree, const lr_resources *resources,
                        lr_scores *scores, lr_error *error)
{
    return lr_score_accumulator(&lr_lra, sums, (lr_scoring){.lra_degree = degree}, resources,
                                scores, error);
}
