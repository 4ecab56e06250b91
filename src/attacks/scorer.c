#include "attacks/scorer.h"

#include "attacks/peaks.h"
#include "base/error.h"
#include "stats/products.h"

/* Less is left unexplained than rounding to 8 bits leaves of all but a full-scale signal. */
#define EXACT_SHARE (1 - 0x1p-16)

/* A byte's weight has a variance of 2, and rounding to whole steps one of 1/12. */
#define ROUNDED_SHARE (1 - 1.0 / 24)

static double fit_log_likelihood(double share, double freedom)
{
    return -0.5 * freedom * log1p(-share);
}

/* The normal law gives an exact fit endless odds, but a few coarse samples often fit a wrong guess
 * exactly, and every key with that guess would then outrank the true one. */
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

static lr_status score(const lr_scorer *scorer, const lr_accumulator *accumulator,
                       lr_scoring settings, const lr_resources *resources, lr_scores *scores,
                       lr_error *error)
{
    LR_TRY(lr_accumulator_check_result(accumulator, scorer->reads, error));
    const lr_target_info *info = &accumulator->target->info;
    LR_TRY(lr_peaks_create(info->subkeys, info->guesses, scores, error));
    lr_status status = scorer->offer(accumulator, &settings, resources, scores, error);
    if (status != LR_OK) {
        lr_scores_free(scores);
        return status;
    }
    scorer->finish(accumulator->target, &settings, accumulator->traces, scores);
    return LR_OK;
}

lr_status lr_cpa_scores(const lr_accumulator *sums, const lr_resources *resources,
                        lr_scores *scores, lr_error *error)
{
    return score(&lr_cpa_scorer, sums, (lr_scoring){0}, resources, scores, error);
}

lr_status lr_mia_scores(const lr_accumulator *counts, const lr_resources *resources,
                        lr_scores *scores, lr_error *error)
{
    return score(&lr_mia_scorer, counts, (lr_scoring){0}, resources, scores, error);
}

lr_status lr_lra_scores(const lr_accumulator *sums, unsigned degree, const lr_resources *resources,
                        lr_scores *scores, lr_error *error)
{
    return score(&lr_lra_scorer, sums, (lr_scoring){.lra_degree = degree}, resources, scores,
                 error);
}

lr_status lr_window_scores(const lr_accumulator *sums, const lr_accumulator *products,
                           const lr_resources *resources, lr_scores *scores, lr_error *error)
{
    LR_TRY(lr_accumulator_check_result(products, &lr_products_kind, error));
    if (sums->traces != products->traces || sums->samples != products->samples ||
        sums->type != products->type) {
        return LR_FAIL(error, LR_BAD_ARGUMENT, "the sums and the products are of different traces");
    }
    lr_scoring settings = {.window = lr_products_window(products), .products = products};
    return score(&lr_window_scorer, sums, settings, resources, scores, error);
}
