#include "jobs/attack/judge.h"

#include "targets/target.h"

#include <math.h>
#include <string.h>

static size_t count_above(const double *row, size_t guesses, double score, bool or_equal)
{
    size_t count = 0;
    for (size_t guess = 0; guess < guesses; guess++) {
        count += row[guess] > score || (or_equal && row[guess] == score);
    }
    return count;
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
    if (key->known) {
        result.truth = key->subkeys[subkey];
        result.rank = count_above(row, guesses, row[result.truth], true);
        result.best_case_rank = 1 + count_above(row, guesses, row[result.truth], false);
    }
    return result;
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
    return lr_rank(&table, key, &options, resources, bounds, error);
}

lr_status lr_judge(const lr_target *target, const lr_true_key *key, double bits,
                   const lr_resources *resources, lr_distinguisher_result *result, lr_error *error)
{
    result->best_key_size = target->info.subkeys;
    result->all_tie = true;
    for (size_t i = 0; i < target->info.subkeys; i++) {
        result->subkeys[i] = judge_subkey(&result->scores, i, key);
        result->subkeys[i].index = target->indices[i];
        result->all_tie &= result->subkeys[i].tied == result->scores.guesses;
        result->best_key[i] = (uint8_t)result->subkeys[i].best;
    }
    lr_key master;
    result->best_key_is_master = lr_target_master_key(target, result->best_key, key->bits, &master);
    if (result->best_key_is_master) {
        memcpy(result->best_key, master.bytes, master.size);
        result->best_key_size = master.size;
    }
    return key->known
               ? rank_scores(&result->scores, key->subkeys, bits, resources, &result->rank, error)
               : LR_OK;
}
