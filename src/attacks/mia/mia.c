/* Mutual information analysis. With T(n) = n ln n,
 *
 *     q * MI = sum T(cell) - sum T(level's size) - sum T(bin's size) + T(q).
 *
 * The automatic rule takes the mean of that over four shifted grids, less its mean under random
 * pairing. A grid's cell is four neighbouring fine bins, so all the grids' cells together are the
 * 19 positions of a window that slides over the 16 fine bins. */
#include "attacks/distinguisher.h"
#include "attacks/mia/bias.h"
#include "attacks/mia/discrete.h"
#include "attacks/peaks.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "base/sizes.h"

#include <stdlib.h>
#include <string.h>

enum { WINDOWS = LR_LAYER_BINS + LR_AUTO_GRIDS - 1, SAMPLES_IN_A_TASK = 8 };

typedef struct {
    double *bias_by_size;
    lr_discrete *discrete;
} workspace;

typedef struct {
    const lr_counts *counts;
    bool automatic;
    size_t grids;
    lr_cell_visitor *add_terms;
    lr_cells cells;
    lr_nlogn nlogn;
    lr_mia_bias bias;
    int64_t *level_terms; /* (subkeys, guesses): grids * (T(q) - sum T(level's size)) */
    unsigned workers;
    workspace *workspaces;
} scoring;

static inline __attribute__((always_inline)) void add_terms(const lr_nlogn *nlogn, size_t window,
                                                            bool all_in_table,
                                                            const lr_bin_counts *rows, size_t count,
                                                            int64_t *totals, size_t stride)
{
    const int64_t *table = nlogn->table;
    for (size_t row = 0; row < count; row++) {
        const uint32_t *bins = rows[row].lane;
        int64_t sums[2] = {0};
        uint32_t cell = 0;
#pragma GCC unroll 19
        for (size_t last = 0; last < LR_LAYER_BINS + window - 1; last++) {
            cell += (last < LR_LAYER_BINS ? bins[last] : 0) -
                    (last >= window ? bins[last - window] : 0);
            sums[last % 2] += all_in_table ? table[cell] : lr_nlogn_of(nlogn, cell);
        }
        totals[row * stride] += sums[0] + sums[1];
    }
}

#define DEFINE_VISITOR(name, window, all_in_table)                                          \
    static void name(void *nlogn, const lr_bin_counts *rows, size_t count, int64_t *totals, \
                     size_t stride)                                                         \
    {                                                                                       \
        add_terms(nlogn, window, all_in_table, rows, count, totals, stride);                \
    }

DEFINE_VISITOR(add_bins, 1, true)
DEFINE_VISITOR(add_large_bins, 1, false)
DEFINE_VISITOR(add_windows, LR_AUTO_GRIDS, true)
DEFINE_VISITOR(add_large_windows, LR_AUTO_GRIDS, false)

static size_t layers_of(const scoring *job, size_t sample)
{
    const lr_value_index *values =
        &job->counts->strips[sample / LR_WORDS].values[sample % LR_WORDS];
    return job->counts->edge_layers ? job->counts->edge_layers
                                    : lr_divide_up(values->count, LR_LAYER_BINS);
}

/* Returns the sum of T(bin's size), and prepares the bias for these bins. */
static int64_t start_sample(scoring *job, size_t sample, workspace *space)
{
    int64_t terms = 0;
    lr_bin_counts sizes = {0};
    for (size_t layer = 0; layer < layers_of(job, sample); layer++) {
        lr_cells_bin_sizes(&job->cells, sample, layer, &sizes);
        (job->automatic ? add_large_windows : add_large_bins)(&job->nlogn, &sizes, 1, &terms, 0);
    }
    if (job->automatic) {
        size_t windows[WINDOWS] = {0};
        for (size_t i = 0; i < (size_t)LR_LAYER_BINS * LR_AUTO_GRIDS; i++) {
            size_t *window = &windows[i / LR_AUTO_GRIDS + i % LR_AUTO_GRIDS];
            *window = lr_min(*window + sizes.lane[i / LR_AUTO_GRIDS], job->counts->base.traces);
        }
        lr_mia_bias_for_bins(&job->bias, windows, WINDOWS, space->bias_by_size);
    }
    return terms;
}

static double bias_of(const scoring *job, const workspace *space, size_t at)
{
    const uint32_t *numbers = job->bias.size_number + at * job->cells.levels;
    double sum = 0;
    for (size_t level = 0; level < job->cells.levels; level++) {
        sum += space->bias_by_size[numbers[level]];
    }
    return sum / LR_AUTO_GRIDS;
}

static bool offer_subkey(scoring *job, size_t sample, size_t subkey, int64_t bin_terms,
                         bool discrete, workspace *space, lr_scores *peaks)
{
    int64_t totals[LR_MAX_TABLE_SIDE];
    double factors[LR_MAX_TABLE_SIDE];
    memset(totals, 0, peaks->guesses * sizeof *totals);
    for (size_t layer = 0; layer < layers_of(job, sample); layer++) {
        if (!lr_cells_visit(&job->cells, sample, layer, subkey, job->add_terms, &job->nlogn,
                            totals)) {
            return false;
        }
    }
    if (discrete && !lr_discrete_factors(space->discrete, subkey, factors)) {
        return false;
    }
    double unit = 1 / (job->nlogn.scale * (double)job->grids);
    for (size_t guess = 0; guess < peaks->guesses; guess++) {
        size_t at = subkey * peaks->guesses + guess;
        double information = (double)(totals[guess] - bin_terms + job->level_terms[at]) * unit;
        double score = job->automatic ? information - bias_of(job, space, at) : information;
        /* The sum of two likelihoods is at most twice the larger, which mostly rules it out. */
        if (discrete && fmax(score, factors[guess]) + M_LN2 >= peaks->log_likelihood[at]) {
            score = lr_log_sum_exp(score, factors[guess]);
        }
        if (peaks->timeline.marked) {
            lr_peaks_note(peaks, subkey, guess, job->counts->base.first_sample + sample,
                          information / ((double)job->counts->base.traces * M_LN2));
        }
        lr_peaks_offer(peaks, at, score, information, job->counts->base.first_sample + sample);
    }
    return true;
}

static lr_status offer_samples(void *shared, size_t index, unsigned worker, lr_scores *peaks,
                               lr_error *error)
{
    scoring *job = shared;
    workspace *space = &job->workspaces[worker];
    size_t end = lr_min((index + 1) * SAMPLES_IN_A_TASK, job->counts->base.samples);
    for (size_t sample = index * SAMPLES_IN_A_TASK; sample < end; sample++) {
        int64_t bin_terms = start_sample(job, sample, space);
        bool discrete = job->automatic && lr_discrete_start(space->discrete, sample);
        for (size_t subkey = 0; subkey < peaks->subkeys; subkey++) {
            if (!offer_subkey(job, sample, subkey, bin_terms, discrete, space, peaks)) {
                return LR_DAMAGED_STATE(error);
            }
        }
    }
    return LR_OK;
}

static lr_status prepare_automatic(scoring *job, size_t levels, const lr_resources *resources,
                                   lr_error *error)
{
    LR_TRY(lr_mia_bias_create(&job->nlogn, job->counts->base.traces, job->cells.level_sizes, levels,
                              resources, &job->bias, error));
    for (workspace *space = job->workspaces; space < job->workspaces + job->workers; space++) {
        space->bias_by_size = lr_allocate(job->bias.distinct_sizes, sizeof(double));
        space->discrete = lr_discrete_create(&job->cells, &job->nlogn);
        if (!space->bias_by_size || !space->discrete) {
            return LR_OUT_OF_MEMORY(error);
        }
    }
    return LR_OK;
}

static lr_status prepare(scoring *job, size_t guesses, const lr_resources *resources,
                         lr_error *error)
{
    size_t traces = job->counts->base.traces;
    LR_TRY(lr_nlogn_create(traces, &job->nlogn, error));
    LR_TRY(lr_cells_create(job->counts, &job->cells, error));
    lr_cell_visitor *const visitors[2][2] = {{add_large_bins, add_bins},
                                             {add_large_windows, add_windows}};
    job->add_terms = visitors[job->automatic][traces < job->nlogn.size];
    job->grids = job->automatic ? LR_AUTO_GRIDS : 1;
    job->level_terms = lr_allocate(guesses, sizeof *job->level_terms);
    job->workspaces = calloc(job->workers, sizeof *job->workspaces);
    if (!job->level_terms || !job->workspaces) {
        return LR_OUT_OF_MEMORY(error);
    }
    for (size_t at = 0; at < guesses; at++) {
        int64_t terms = lr_nlogn_of(&job->nlogn, traces);
        for (size_t level = 0; level < job->cells.levels; level++) {
            terms -=
                lr_nlogn_of(&job->nlogn, job->cells.level_sizes[at * job->cells.levels + level]);
        }
        job->level_terms[at] = terms * (int64_t)job->grids;
    }
    return job->automatic ? prepare_automatic(job, guesses * job->cells.levels, resources, error)
                          : LR_OK;
}

static void release(scoring *job)
{
    for (unsigned i = 0; job->workspaces && i < job->workers; i++) {
        free(job->workspaces[i].bias_by_size);
        free(job->workspaces[i].discrete);
    }
    free(job->workspaces);
    free(job->level_terms);
    lr_mia_bias_free(&job->bias);
    lr_cells_free(&job->cells);
    lr_nlogn_free(&job->nlogn);
}

/* Until the finish, a peak's statistic is q * MI in nats. */
static lr_status offer(const lr_accumulator *accumulator, const lr_scoring *settings,
                       const lr_resources *resources, lr_scores *peaks, lr_error *error)
{
    (void)settings;
    const lr_counts *counts = (const lr_counts *)accumulator;
    size_t tasks = lr_divide_up(accumulator->samples, SAMPLES_IN_A_TASK);
    scoring job = {.counts = counts,
                   .automatic = counts->bins.rule == LR_BINS_AUTO,
                   .workers = lr_worker_count(resources, tasks)};
    lr_status status = prepare(&job, peaks->subkeys * peaks->guesses, resources, error);
    if (status == LR_OK) {
        status = lr_peaks_collect(resources, tasks, offer_samples, &job, peaks, error);
    }
    release(&job);
    return status;
}

static void finish(const lr_target *target, const lr_scoring *settings, size_t traces,
                   lr_scores *peaks)
{
    (void)target, (void)settings;
    /* Each n ln n is rounded to 1 part in 10^16, and they add up to a few times q ln q. */
    lr_peaks_restore_ties(peaks, 1e-9 + 1e-14 * (double)traces);
    for (size_t i = 0; i < peaks->subkeys * peaks->guesses; i++) {
        peaks->statistic[i] = fmax(peaks->statistic[i], 0) / ((double)traces * M_LN2);
    }
}

/* MIA sees only which traces have the same predicted leakage. Under a one-to-one model that is the
 * same for every guess, so all would tie. */
static bool levels_are_shared(const lr_scoring_job *job)
{
    return job->target->levels < job->target->inputs && !job->target->wide.shares_levels;
}

static lr_status check(const lr_scoring_job *job, lr_error *error)
{
    return !job->target->wide.shares_levels
               ? LR_OK
               : LR_FAIL(error, LR_BAD_INPUT,
                         "%s: predicts over %d distinct leakages, which is more than mia takes; "
                         "give a model such as hw, or round the table",
                         job->target->table_name, LR_MAX_VALUES);
}

const lr_distinguisher lr_mia = {
    .name = "mia",
    .statistic = "MI",
    .needs = LR_NEEDS_COUNTS,
    .has_timelines = true,
    .suits_products = true,
    .takes_large_tables = true,
    .applies = levels_are_shared,
    .check = check,
    .offer = offer,
    .finish = finish,
};

lr_status lr_mia_scores(const lr_accumulator *counts, const lr_resources *resources,
                        lr_scores *scores, lr_error *error)
{
    return lr_score_accumulator(&lr_mia, counts, (lr_scoring){0}, resources, scores, error);
}
