#include "jobs/attack/confirm_pair.h"

#include "attacks/distinguishers.h"
#include "base/sizes.h"
#include "base/sort.h"
#include "stages/shares.h"

#include <math.h>
#include <stdlib.h>

/* A text that leaks or repeats raises every guess, so the true one is measured against the others'
 * median. But in a small S-box or a key addition, a real leak raises that too. So its lead over the
 * best of them also counts, for each text once. Behind an S-box the lead must be by half, which a
 * function of the text alone gives in one subkey of AES in 2,000. */
static double against_wrong_guesses(const lr_pair_probe *probe, double multiplicity,
                                    const double *correlations, size_t traces)
{
    static const double MEDIAN_OF_A_SQUARE = 0.455; /* of a standard normal */
    size_t guesses = probe->target->info.guesses, truth = probe->guess, twin = truth, count = 0;
    double least_ratio = 1.5;
    if (lr_target_is_key_addition(probe->target)) {
        least_ratio = 1;              /* a leaking text puts 00 and ff first */
        twin = truth ^ (guesses - 1); /* the complement always ties */
        if (truth == 0 || twin == 0) {
            return 0; /* the masked text looks the same */
        }
    }
    double others[LR_MAX_GUESSES] = {0};
    for (size_t guess = 0; guess < guesses; guess++) {
        if (guess != truth && guess != twin) {
            others[count++] = correlations[guess] * correlations[guess] * (double)traces;
        }
    }
    lr_sort_doubles(others, count);
    double own = correlations[truth] * correlations[truth] * (double)traces;
    double inflation = others[count / 2] / MEDIAN_OF_A_SQUARE, best = others[count - 1];
    return fmax(own / fmax(inflation, 1),
                own > least_ratio * best ? (own - best) / multiplicity : 0);
}

lr_status lr_confirm_pair(const lr_view *view, double multiplicity, lr_pair_probe *probe,
                          const lr_resources *resources, lr_error *error)
{
    lr_shares one = {1, {{probe->windows[0], probe->windows[1]}}};
    size_t traces = lr_range_length(view->traces), guesses = probe->target->info.guesses;
    lr_scores scores = {0};
    lr_view *product;
    lr_target *of_bit = NULL;
    lr_status status = lr_view_of_shares(view, &one, resources, &product, error);
    if (status == LR_OK && probe->bit_mask) {
        status = lr_target_of_bit(probe->target, (unsigned)__builtin_ctz(probe->bit_mask), &of_bit,
                                  error);
    }
    if (status == LR_OK) {
        lr_scoring_job job = {
            {product->set.traces, probe->texts, product->traces, product->samples},
            of_bit ? of_bit : probe->target,
            .scoring = {.lra_degree = 1, .window = LR_DEFAULT_WINDOW},
            .points = &traces,
            .point_count = 1,
            .resources = resources};
        status = lr_score_choice(&job, &(lr_choice){{&lr_cpa}, 1}, &scores, error);
    }
    if (status == LR_OK) {
        probe->z_squared = against_wrong_guesses(
            probe, multiplicity, scores.statistic + probe->subkey * guesses, traces);
    }
    lr_scores_free(&scores);
    lr_target_free(of_bit);
    lr_view_close(product);
    return status;
}
