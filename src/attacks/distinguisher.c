#include "attacks/distinguisher.h"

#include "attacks/peaks.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/sizes.h"
#include "stats/counts.h"
#include "stats/sums.h"

#include <stdlib.h>

/* An R^2 from here up counts as an exact fit. Rounding to 8 bits alone leaves more unexplained,
 * unless the signal uses the full scale. */
#define EXACT_SHARE (1 - 0x1p-16)

/* The R^2 of a Hamming weight (variance 2) that is rounded to whole numbers (variance 1/12). */
#define ROUNDED_SHARE (1 - 1.0 / 24)

static double fit_log_likelihood(double share, double freedom)
{
    return -0.5 * freedom * log1p(-share);
}

/* Under Gaussian noise an exact fit has infinite likelihood. But with a few coarse samples a wrong
 * guess often fits exactly, and every key with that guess would then outrank the true one. So an
 * exact fit is scored as ROUNDED_SHARE, and at least one bit above the best inexact fit. */
void lr_fit_log_likelihoods(lr_scores *peaks, double freedom)
{
    for (size_t subkey = 0; subkey < peaks->subkeys; subkey++) {
        double *row = peaks->log_likelihood + subkey * peaks->guesses, inexact = 0;
        for (size_t guess = 0; guess < peaks->guesses; guess++) {
            inexact = row[guess] < EXACT_SHARE ? fmax(inexact, row[guess]) : inexact;
        }
        double exact = fmax(fit_log_likelihood(ROUNDED_SHARE, freedom),
                            fit_log_likelihood(inexact, freedom) + M_LN2);
        for (size_t guess = 0; guess < peaks->guesses; guess++) {
            row[guess] = row[guess] < EXACT_SHARE ? fit_log_likelihood(row[guess], freedom) : exact;
        }
    }
}

unsigned lr_job_window(const lr_scoring_job *job)
{
    return (unsigned)lr_min(job->scoring.window, lr_range_length(job->selection.samples));
}

lr_status lr_lra_check_degree(unsigned degree, lr_error *error)
{
    if (degree < 1 || degree > LR_MAX_LRA_DEGREE) {
        return LR_FAIL(error, LR_BAD_ARGUMENT, "the degree of LRA is %u, but must be from 1 to %d",
                       degree, LR_MAX_LRA_DEGREE);
    }
    return LR_OK;
}

lr_status lr_suit_target(const lr_distinguisher **row, const lr_target *target, lr_error *error)
{
    if (target->info.is_large && !(*row)->takes_large_tables) {
        return LR_FAIL(error, LR_BAD_ARGUMENT,
                       "%s takes " LR_SMALL_TABLES ": use cpa, mia, lra or template", (*row)->name);
    }
    if (!lr_target_is_key_addition(target)) {
        return LR_OK;
    }
    if (!(*row)->for_key_addition) {
        return LR_FAIL(error, LR_BAD_ARGUMENT,
                       "%s cannot tell %s from the text's own leakage: use %s", (*row)->name,
                       target->info.name, lr_cpa.name);
    }
    *row = (*row)->for_key_addition;
    return LR_OK;
}

lr_status lr_score_accumulator(const lr_distinguisher *distinguisher,
                               const lr_accumulator *accumulator, lr_scoring settings,
                               const lr_resources *resources, lr_scores *scores, lr_error *error)
{
    bool counts = distinguisher->needs & LR_NEEDS_COUNTS;
    LR_TRY(
        lr_accumulator_check_result(accumulator, counts ? &lr_counts_kind : &lr_sums_kind, error));
    LR_TRY(lr_suit_target(&distinguisher, accumulator->target, error));
    const lr_target_info *info = &accumulator->target->info;
    LR_TRY(lr_peaks_create(info->subkeys, info->guesses, scores, error));
    settings.samples = accumulator->samples;
    settings.fresh = lr_block_samples(accumulator);
    settings.state = lr_allocate_zeroed(info->subkeys * info->guesses, distinguisher->state_bytes);
    lr_status status = settings.state
                           ? distinguisher->offer(accumulator, &settings, resources, scores, error)
                           : LR_OUT_OF_MEMORY(error);
    if (status == LR_OK) {
        distinguisher->finish(accumulator->target, &settings, accumulator->traces, scores);
    } else {
        lr_scores_free(scores);
    }
    free(settings.state);
    return status;
}
