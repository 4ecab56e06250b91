#include "jobs/attack/combine.h"

#include <leakrank/verdict.h>

#include "attacks/distinguishers.h"
#include "attacks/peaks.h"
#include "base/error.h"
#include "jobs/attack/judge.h"

#include <stdlib.h>
#include <string.h>

bool lr_same_round_key(const lr_target *one, const lr_target *other)
{
    return one == other ||
           (one->intermediate && other->intermediate &&
            one->intermediate->end == other->intermediate->end && one->swapped == other->swapped);
}

lr_status lr_combination_offer(lr_combination *combination, const lr_target *target,
                               const lr_attack_result *attack, lr_error *error)
{
    lr_scores *into = &combination->scores;
    size_t guesses = target->info.guesses;
    if (!combination->target) {
        LR_TRY(lr_peaks_create(target->info.subkeys, guesses, into, error));
        combination->target = target;
        for (size_t subkey = 0; subkey < into->subkeys; subkey++) {
            combination->leads[subkey] = -1;
        }
    }
    for (size_t i = 0; i < attack->result_count; i++) {
        const lr_distinguisher_result *result = &attack->results[i];
        if (!attack->ranked && result->scores.complement_ties) {
            continue; /* its best guesses may all be the complements */
        }
        for (size_t subkey = 0, at = 0; subkey < into->subkeys; subkey++, at += guesses) {
            double lead = result->subkeys[subkey].lead; /* margins differ in scale */
            if (lead > combination->leads[subkey]) {
                combination->leads[subkey] = lead;
                combination->second_samples[subkey] = result->subkeys[subkey].second_sample;
                const lr_scores *from = &result->scores;
                memcpy(into->log_likelihood + at, from->log_likelihood + at,
                       guesses * sizeof(double));
                memcpy(into->statistic + at, from->statistic + at, guesses * sizeof(double));
                memcpy(into->sample + at, from->sample + at, guesses * sizeof(size_t));
            }
        }
    }
    return LR_OK;
}

static bool same_guesses(const lr_distinguisher_result *one, const lr_distinguisher_result *other)
{
    bool same = true;
    for (size_t i = 0; i < one->scores.subkeys; i++) {
        same &= one->subkeys[i].best == other->subkeys[i].best;
    }
    return same;
}

lr_status lr_combination_add(lr_combination *combination, double bits,
                             const lr_resources *resources, lr_attack_result *attack,
                             lr_error *error)
{
    lr_true_key key = {attack->key_origin, attack->ranked, .bits = attack->all_key_bits};
    for (size_t i = 0; i < combination->scores.subkeys; i++) {
        key.subkeys[i] = attack->results->subkeys[i].truth;
    }
    lr_distinguisher_result combined = {LR_COMBINED, "score", .scores = combination->scores};
    LR_TRY(lr_judge(combination->target, &key, bits, resources, &combined, error));
    bool stronger = !attack->best_key_verified && attack->result_count < LR_MOST_DISTINGUISHERS;
    for (size_t i = 0; i < attack->result_count; i++) {
        const lr_distinguisher_result *other = &attack->results[i];
        stronger &= attack->ranked
                        ? lr_attack_strength(attack, &combined) > lr_attack_strength(attack, other)
                        : !same_guesses(&combined, other);
    }
    for (size_t i = 0; i < combined.scores.subkeys; i++) {
        combined.subkeys[i].second_sample = combination->second_samples[i];
    }
    if (stronger && !combined.all_tie) {
        attack->verdict = attack->ranked ? attack->result_count : attack->verdict;
        attack->results[attack->result_count++] = combined;
        combination->scores = (lr_scores){0};
    }
    return LR_OK;
}

lr_status lr_combination_fill_curve(lr_attack_result *attack, lr_error *error)
{
    lr_distinguisher_result *last = &attack->results[attack->result_count - 1];
    size_t count = attack->curve_count;
    if (!count || strcmp(last->distinguisher, LR_COMBINED) != 0) {
        return LR_OK;
    }
    last->curve = last->curve ? last->curve : calloc(count, sizeof *last->curve);
    if (!last->curve) {
        return LR_OUT_OF_MEMORY(error);
    }
    for (size_t point = 0; point < count; point++) {
        lr_curve_point *own = &last->curve[point];
        *own = attack->results->curve[point];
        for (const lr_distinguisher_result *other = attack->results; other < last; other++) {
            if (other->curve[point].rank.log2_upper < own->rank.log2_upper) {
                own->rank = other->curve[point].rank;
            }
        }
    }
    last->curve[count - 1].rank = last->rank;
    return LR_OK;
}
