#include <leakrank/attack.h>

#include "base/error.h"
#include "base/sizes.h"
#include "evaluate/distinguishers.h"
#include "evaluate/judge.h"

#include <stdlib.h>

lr_attack_options lr_attack_defaults(void)
{
    return (lr_attack_options){.traces = {0, LR_TO_END},
                               .samples = {0, LR_TO_END},
                               .lra_degree = 1,
                               .bits = lr_rank_defaults().bits};
}

static bool ranks_lower(lr_rank_bounds a, lr_rank_bounds b)
{
    return a.log2_best_case < b.log2_best_case ||
           (a.log2_best_case == b.log2_best_case && a.log2_upper < b.log2_upper);
}

static lr_status run(const lr_set *set, const lr_target *target, const lr_attack_options *options,
                     const lr_resources *resources, lr_attack_result *result, lr_error *error)
{
    lr_selection selection;
    lr_true_key key;
    lr_choice choice;
    LR_TRY(lr_rank_check_options(&(lr_rank_options){.bits = options->bits}, error));
    LR_TRY(lr_lra_check_degree(options->lra_degree, error));
    LR_TRY(lr_select(set, target, options->traces, options->samples, &selection, error));
    size_t traces = lr_range_length(selection.rows);
    lr_scoring_job job = {selection, target, options->bins, {options->lra_degree},
                          &traces,   1,      resources,     options->profile};
    LR_TRY(lr_choose_distinguishers(options->distinguishers, &job, &choice, error));
    LR_TRY(lr_select_key(set, target, selection.rows, &options->key, &key, error));
    *result = (lr_attack_result){
        .traces = traces,
        .samples = lr_range_length(selection.samples),
        .key_bits = target->info.key_bits,
        .all_key_bits = key.bits,
        .key_origin = key.origin,
        .ranked = key.known,
        .results = calloc(choice.count, sizeof *result->results),
    };
    if (!result->results) {
        return LR_OUT_OF_MEMORY(error);
    }
    result->result_count = choice.count;
    lr_scores scores[LR_MOST_DISTINGUISHERS] = {0};
    lr_status scored = lr_score_choice(&job, &choice, scores, error);
    for (size_t i = 0; i < choice.count; i++) {
        result->results[i].scores = scores[i];
    }
    LR_TRY(scored);
    for (size_t i = 0; i < choice.count; i++) {
        lr_distinguisher_result *one = &result->results[i];
        one->distinguisher = choice.items[i]->name;
        one->statistic = choice.items[i]->statistic;
        LR_TRY(lr_judge(target, &key, options->bits, resources, one, error));
        if (ranks_lower(one->rank, result->results[result->verdict].rank)) {
            result->verdict = i;
        }
    }
    return LR_OK;
}

lr_status lr_attack(const lr_set *set, const lr_target *target, const lr_attack_options *options,
                    const lr_resources *resources, lr_attack_result *result, lr_error *error)
{
    *result = (lr_attack_result){0};
    lr_status status = run(set, target, options, resources, result, error);
    if (status != LR_OK) {
        lr_attack_result_free(result);
    }
    return status;
}

void lr_attack_result_free(lr_attack_result *result)
{
    if (result) {
        for (size_t i = 0; i < result->result_count; i++) {
            lr_scores_free(&result->results[i].scores);
        }
        free(result->results);
        *result = (lr_attack_result){0};
    }
}
