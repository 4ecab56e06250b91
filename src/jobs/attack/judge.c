#include "jobs/attack/judge.h"

#include <leakrank/verdict.h>

#include "base/error.h"
#include "base/memory.h"
#include "base/sort.h"
#include "targets/master_key.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static size_t count_above(const double *row, size_t guesses, double score, bool or_equal)
{
    size_t count = 0;
    for (size_t guess = 0; guess < guesses; guess++) {
        count += row[guess] > score || (or_equal && row[guess] == score);
    }
    return count;
}

static void reverse_sign(lr_scores *scores)
{
    for (size_t at = 0; at < scores->subkeys * scores->guesses; at++) {
        size_t other = at ^ (scores->guesses - 1), sample = scores->sample[at];
        double log_likelihood = scores->log_likelihood[at], statistic = scores->statistic[at];
        if (at < other) {
            scores->log_likelihood[at] = scores->log_likelihood[other];
            scores->statistic[at] = -scores->statistic[other];
            scores->sample[at] = scores->sample[other];
            scores->log_likelihood[other] = log_likelihood;
            scores->statistic[other] = -statistic;
            scores->sample[other] = sample;
        }
    }
}

void lr_take_sign_from_key(lr_scores *scores, const lr_true_key *key)
{
    double lead = 0;
    for (size_t i = 0; scores->complement_ties && i < scores->subkeys; i++) {
        size_t at = i * scores->guesses + key->subkeys[i];
        lead += scores->log_likelihood[at] - scores->log_likelihood[at ^ (scores->guesses - 1)];
    }
    if (lead < 0) {
        reverse_sign(scores);
    }
}

static double deviation_of(const double *row, size_t guesses)
{
    double mean = 0, squares = 0;
    for (size_t guess = 0; guess < guesses; guess++) {
        mean += row[guess] / (double)guesses;
    }
    for (size_t guess = 0; guess < guesses; guess++) {
        squares += (row[guess] - mean) * (row[guess] - mean);
    }
    return sqrt(squares / (double)guesses);
}

typedef struct {
    bool constant, text; /* the text itself, or its weight */
} prediction;

/* What a guess of the user's table predicts. */
static prediction prediction_of(const lr_target *target, size_t subkey, size_t guess)
{
    prediction is = {!target->intermediate, !target->intermediate};
    double first = 0;
    for (unsigned input = 0; input < target->inputs && (is.constant || is.text); input++) {
        double leakage = lr_target_is_wide(target)
                             ? lr_wide_leakage(target, input, guess)
                             : lr_target_leakages(target, subkey, input)[guess];
        first = input ? first : leakage;
        is.constant &= leakage == first;
        is.text &= leakage == input || leakage == __builtin_popcount(input);
    }
    return is;
}

/* A text that leaks or repeats raises many guesses of an S-box, and given enough traces one leads
 * by any margin. But a guess that stands alone leads by sqrt(guesses) deviations. On the measured
 * sets CPA's true guesses have 0.37 to 0.88 of that, and such ghosts at most 0.25. Under other
 * targets the true guess has close neighbours, so the margin alone must do. */
static bool is_decisive(const lr_target *target, const lr_subkey_result *subkey)
{
    bool has_sbox = target->intermediate && !lr_target_is_key_addition(target);
    return subkey->margin >= LR_DECISIVE_MARGIN_BITS &&
           (!has_sbox || 3 * subkey->lead >= sqrt((double)target->info.guesses));
}

static lr_subkey_result judge_subkey(const lr_scores *scores, size_t subkey, const lr_true_key *key)
{
    size_t guesses = scores->guesses;
    const double *row = scores->log_likelihood + subkey * guesses;
    size_t best = 0;
    double runner_up = -INFINITY;
    for (size_t guess = 1; guess < guesses; guess++) {
        runner_up = fmax(runner_up, fmin(row[guess], row[best]));
        best = row[guess] > row[best] ? guess : best;
    }
    lr_subkey_result result = {
        .best = best,
        .tied = count_above(row, guesses, row[best], true),
        .score = scores->statistic[subkey * guesses + best],
        .sample = scores->sample[subkey * guesses + best],
        .margin = (row[best] - runner_up) / M_LN2,
    };
    result.lead = (row[best] - runner_up) / deviation_of(row, guesses);
    result.lead = isfinite(result.lead) ? result.lead : 0;
    if (key->known) {
        result.truth = key->subkeys[subkey];
        result.rank = count_above(row, guesses, row[result.truth], true);
        result.best_case_rank = 1 + count_above(row, guesses, row[result.truth], false);
    }
    return result;
}

void lr_take_sign_from_texts(lr_scores *scores, const lr_target *target, const lr_set *set,
                             size_t row)
{
    if (!scores->complement_ties || scores->subkeys < target->info.all_subkeys) {
        return;
    }
    lr_text_pair pair = lr_read_text_pair(set, target, row);
    for (int sign = 0; pair.present && sign < 2; sign++) { /* two reversals restore the scores */
        lr_known_rounds known = {.count = 1};
        for (size_t i = 0; i < scores->subkeys; i++) {
            known.subkeys[0][i] = (uint8_t)judge_subkey(scores, i, &(lr_true_key){0}).best;
        }
        if (lr_find_master_key(target, &known, 0, &pair).verified) {
            scores->complement_ties = false;
            return;
        }
        reverse_sign(scores);
    }
}

static lr_status rank_scores(const lr_scores *scores, const size_t *key, double bits,
                             const lr_resources *resources, lr_rank_bounds *bounds, lr_error *error)
{
    lr_score_row rows[LR_MAX_SUBKEYS];
    for (size_t i = 0; i < scores->subkeys; i++) {
        rows[i] = (lr_score_row){.scores = scores->log_likelihood + i * scores->guesses,
                                 .length = scores->guesses};
    }
    lr_score_table table = {
        .kind = LR_LOG_PROBABILITIES, .rows = rows, .row_count = scores->subkeys};
    lr_rank_options options = lr_rank_defaults();
    options.bits = bits;
    LR_TRY(lr_rank(&table, key, &options, resources, bounds, error));
    if (scores->complement_ties) {
        /* An attacker tries each key with its complement, so rank r takes 2r - 1 or 2r trials. */
        double all = (double)scores->subkeys * log2((double)scores->guesses);
        bounds->log2_lower = fmin(bounds->log2_lower + 1, all);
        bounds->log2_upper = fmin(bounds->log2_upper + 1, all);
        bounds->log2_best_case = fmin(
            bounds->log2_best_case + log2(2 - exp2(-bounds->log2_best_case)), bounds->log2_lower);
    }
    return LR_OK;
}

static lr_status judge_scores(const lr_target *target, const lr_true_key *key, double bits,
                              const lr_resources *resources, lr_distinguisher_result *result,
                              lr_error *error)
{
    result->best_key_size = 0;
    result->all_tie = true;
    for (size_t i = 0; i < target->info.subkeys; i++) {
        result->subkeys[i] = judge_subkey(&result->scores, i, key);
        lr_subkey_result *own = &result->subkeys[i];
        own->decisive = is_decisive(target, own) && !prediction_of(target, i, own->best).text;
        own->unscorable = own->rank > 1 && prediction_of(target, i, own->truth).constant;
        result->subkeys[i].index = target->indices[i];
        result->all_tie &= result->subkeys[i].tied == result->scores.guesses;
        if (target->info.guesses > LR_MAX_GUESSES) {
            result->best_key[result->best_key_size++] = (uint8_t)(result->subkeys[i].best >> 8);
        }
        result->best_key[result->best_key_size++] = (uint8_t)result->subkeys[i].best;
    }
    lr_key master;
    result->best_key_is_master = lr_target_master_key(target, result->best_key, key->bits, &master);
    if (result->best_key_is_master) {
        memcpy(result->best_key, master.bytes, master.size);
        result->best_key_size = master.size;
    }
    result->best_key_is_master |=
        target->info.is_large && target->info.subkeys == target->info.all_subkeys;
    return key->known
               ? rank_scores(&result->scores, key->subkeys, bits, resources, &result->rank, error)
               : LR_OK;
}

/* A true guess that is unscorable; or SIZE_MAX if there is none, or the other subkeys show no leak.
 * By chance, n ranks together are 2n + 2e bits below the guesses at most once in 2^e times, by
 * Chernoff's bound. */
static size_t silent_guess(const lr_target *target, const lr_distinguisher_result *result)
{
    size_t guess = SIZE_MAX;
    double evidence = 0;
    for (size_t i = 0; i < target->info.subkeys; i++) {
        const lr_subkey_result *own = &result->subkeys[i];
        prediction is = prediction_of(target, i, own->truth);
        guess = own->unscorable ? own->truth : guess;
        if (!is.constant && !is.text) {
            evidence += log2((double)target->info.guesses / (double)own->rank) / 2 - 1;
        }
    }
    return evidence >= LR_FOUND_BITS ? guess : SIZE_MAX;
}

/* A guess that predicts a constant, as 0 does in a product, correlates with nothing. But where the
 * other subkeys leak, silence gives it away. So in every subkey it is also tried at the score that
 * noise seldom reaches: the best of n chance scores lies about ln n above their median, and passes
 * that by 3 nats in 3% of subkeys. The lower rank counts, as an attacker may try either order. */
static lr_status try_silent_guess(const lr_target *target, const lr_true_key *key, size_t guess,
                                  double bits, const lr_resources *resources,
                                  lr_distinguisher_result *result, lr_error *error)
{
    lr_scores *scores = &result->scores;
    double before[LR_MAX_SUBKEYS] = {0}, *sorted = lr_allocate(scores->guesses, sizeof *sorted);
    if (!sorted) {
        return LR_OUT_OF_MEMORY(error);
    }
    for (size_t i = 0; i < scores->subkeys; i++) {
        double *row = scores->log_likelihood + i * scores->guesses;
        memcpy(sorted, row, scores->guesses * sizeof *row);
        double ceiling = lr_median(sorted, scores->guesses) + log((double)scores->guesses) + 3;
        before[i] = row[guess];
        row[guess] = fmax(row[guess], ceiling);
    }
    free(sorted);
    double plain = result->rank.log2_best_case;
    LR_TRY(judge_scores(target, key, bits, resources, result, error));
    if (result->rank.log2_best_case < plain) {
        for (size_t i = 0; i < scores->subkeys; i++) {
            result->subkeys[i].unscorable &= result->subkeys[i].truth != guess;
        }
        return LR_OK;
    }
    for (size_t i = 0; i < scores->subkeys; i++) {
        scores->log_likelihood[i * scores->guesses + guess] = before[i];
    }
    return judge_scores(target, key, bits, resources, result, error);
}

lr_status lr_judge(const lr_target *target, const lr_true_key *key, double bits,
                   const lr_resources *resources, lr_distinguisher_result *result, lr_error *error)
{
    LR_TRY(judge_scores(target, key, bits, resources, result, error));
    size_t guess = key->known && !target->intermediate ? silent_guess(target, result) : SIZE_MAX;
    return guess == SIZE_MAX ? LR_OK
                             : try_silent_guess(target, key, guess, bits, resources, result, error);
}
