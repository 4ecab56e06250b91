/* Mutual information analysis. With T(n) = n ln n,
 *
 *     q * MI = sum T(cell) - sum T(level's size) - sum T(bin's size) + T(q).
 *
 * The automatic rule takes the mean of that over four shifted grids, less its mean under random
 * pairing. A grid's cell is four neighbouring fine bins, so all the grids' cells together are the
 * 19 positions of a window that slides over the 16 fine bins. If discrete.h applies, its
 * likelihood is added, for structure that the grids blur.
 *
 * All guesses share the counts for each text, as in de Cherisey, Guilley, Heuser and Rioul (see
 * attacks/ml.h). Their printed algorithms need three corrections: T(level's size) is subtracted
 * once for each level, CPA's sum of predictions depends on the guess unless the texts are balanced,
 * and a bin is floor(x / width), as truncating would merge the two at zero. */
#include "attacks/distinguisher.h"
#include "attacks/mia/offer.h"
#include "attacks/peaks.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "base/sizes.h"

#include <stdlib.h>

static lr_status prepare_automatic(lr_mia_scoring *job, size_t guesses,
                                   const lr_resources *resources, lr_error *error)
{
    /* A scan leaves each worker 4 MiB. */
    size_t discrete_count =
        LR_MIA_TASK * lr_discrete_bytes(job->counts->base.traces) <= 4 << 20 ? LR_MIA_TASK : 1;
    LR_TRY(lr_mia_bias_create(&job->nlogn, job->counts->base.traces, job->cells.level_sizes,
                              guesses, job->cells.levels, resources, &job->bias, error));
    for (lr_mia_workspace *space = job->workspaces; space < job->workspaces + job->workers;
         space++) {
        space->bias_by_size = lr_allocate(LR_MIA_TASK * job->bias.distinct_sizes, sizeof(double));
        space->factors = lr_allocate(LR_MIA_TASK * job->cells.guesses, sizeof(double));
        bool allocated = space->bias_by_size && space->factors;
        for (size_t i = 0; i < discrete_count && allocated; i++) {
            space->discrete[i] = lr_discrete_create(&job->cells, &job->nlogn);
            allocated = space->discrete[i] != NULL;
        }
        if (!allocated) {
            return LR_OUT_OF_MEMORY(error);
        }
    }
    return LR_OK;
}

static lr_status prepare_ceilings(lr_mia_scoring *job, size_t grids, lr_error *error)
{
    for (lr_mia_workspace *space = job->workspaces; space < job->workspaces + job->workers;
         space++) {
        space->by_input = lr_allocate(LR_MIA_TASK * job->cells.guesses, sizeof *space->by_input);
        if (!space->by_input) {
            return LR_OUT_OF_MEMORY(error);
        }
    }
    return lr_ceilings_create(&job->cells, grids, &job->ceilings, error);
}

static lr_status prepare(lr_mia_scoring *job, size_t guesses, const lr_resources *resources,
                         lr_error *error)
{
    size_t traces = job->counts->base.traces;
    LR_TRY(lr_nlogn_create(traces, &job->nlogn, error));
    LR_TRY(lr_cells_create(job->counts, &job->cells, error));
    size_t grids = job->automatic ? LR_AUTO_GRIDS : 1;
    job->unit = 1 / (job->nlogn.scale * (double)grids);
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
        job->level_terms[at] = terms * (int64_t)grids;
    }
    /* Each guess is scored at least once, which takes as long as all of them at four samples. */
    bool has_ceilings = job->counts->base.samples > 8 && lr_ceilings_apply(&job->cells);
    LR_TRY(has_ceilings ? prepare_ceilings(job, grids, error) : LR_OK);
    return job->automatic ? prepare_automatic(job, guesses, resources, error) : LR_OK;
}

static void release(lr_mia_scoring *job)
{
    for (unsigned i = 0; job->workspaces && i < job->workers; i++) {
        free(job->workspaces[i].bias_by_size);
        for (size_t sample = 0; sample < LR_MIA_TASK; sample++) {
            free(job->workspaces[i].discrete[sample]);
        }
        free(job->workspaces[i].factors);
        free(job->workspaces[i].by_input);
    }
    free(job->workspaces);
    free(job->level_terms);
    lr_mia_bias_free(&job->bias);
    lr_ceilings_free(&job->ceilings);
    lr_cells_free(&job->cells);
    lr_nlogn_free(&job->nlogn);
}

/* Until the finish, a peak's statistic is q * MI in nats. */
static lr_status offer(const lr_accumulator *accumulator, const lr_scoring *settings,
                       const lr_resources *resources, lr_scores *peaks, lr_error *error)
{
    (void)settings;
    const lr_counts *counts = (const lr_counts *)accumulator;
    size_t tasks = lr_divide_up(accumulator->samples, LR_MIA_TASK);
    lr_mia_scoring job = {.counts = counts,
                          .automatic = counts->bins.rule == LR_BINS_AUTO,
                          .workers = lr_worker_count(resources, tasks)};
    lr_status status = prepare(&job, peaks->subkeys * peaks->guesses, resources, error);
    if (status == LR_OK) {
        status = lr_peaks_collect(resources, tasks, lr_mia_offer_samples, &job, peaks, error);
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
