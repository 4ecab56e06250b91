#include <leakrank/attack.h>

#include "base/error.h"
#include "base/memory.h"
#include "base/sizes.h"
#include "evaluate/distinguishers.h"
#include "evaluate/judge.h"

#include <stdlib.h>

lr_attack_options lr_attack_defaults(void)
{
    return (lr_attack_options){.traces = {0, LR_TO_END},
                               .samples = {0, LR_TO_END},
                               .signal = lr_signal_defaults(),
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
    LR_TRY(lr_select(set, target, options->traces, options->samples, &selection, error));
    size_t traces = lr_range_length(selection.rows);
    lr_scoring_job job = {selection, target,    options->bins,    {options->lra_degree}, &traces,
                          1,         resources, options->profile, options->poi};
    LR_TRY(lr_choose_distinguishers(options->distinguishers, &job, &choice, error));
    if (!options->distinguishers && options->signal.order == 2) {
        lr_leave_out_waveforms(&choice);
    }
    LR_TRY(lr_select_key(set, target, selection.rows, &options->key, &key, error));
    *result = (lr_attack_result){
        .traces = traces,
        .samples = lr_range_length(selection.samples),
        .key_bits = target->info.key_bits,
        .all_key_bits = key.bits,
        .key_origin = key.origin,
        .ranked = key.known,
    };
    result->results = calloc(LR_MOST_DISTINGUISHERS, sizeof *result->results);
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

/* From columns of the products to samples of the trace. */
static void locate_peaks(const lr_signal *signal, lr_distinguisher_result *result)
{
    lr_scores *scores = &result->scores;
    for (size_t i = 0; i < scores->subkeys; i++) {
        lr_sample_pair pair = lr_signal_locate(signal, result->subkeys[i].sample);
        result->subkeys[i].sample = pair.first;
        result->subkeys[i].second_sample = pair.second;
    }
    for (size_t i = 0; i < scores->subkeys * scores->guesses; i++) {
        scores->sample[i] = lr_signal_locate(signal, scores->sample[i]).first;
    }
    if (scores->waveform.found) {
        lr_range *samples = &scores->waveform.samples;
        *samples = (lr_range){lr_signal_locate(signal, samples->begin).first,
                              lr_signal_locate(signal, samples->end - 1).second + 1};
    }
}

typedef struct {
    lr_signal *attacked, *profile; /* the second may be NULL */
} signals;

/* Each signal takes at most half of what it is offered. */
static lr_resources left_by(const signals *open, const lr_resources *resources)
{
    lr_resources left = resources ? *resources : (lr_resources){0};
    left.memory = lr_memory_limit(resources) - lr_signal_get(open->attacked)->memory;
    left.memory -=
        open->profile ? lr_min(lr_signal_get(open->profile)->memory, left.memory - 1) : 0;
    return left;
}

static lr_status open_signals(const lr_set *set, const lr_attack_options *options,
                              const lr_resources *resources, signals *open, lr_error *error)
{
    const lr_set *profile = options->profile;
    /* Their products could agree in number all the same. */
    if (profile && options->signal.order == 2 && profile->traces->columns != set->traces->columns) {
        return LR_FAIL(error, LR_BAD_INPUT, "%s: has %zu samples, but %s has %zu",
                       profile->traces->name, profile->traces->columns, set->traces->name,
                       set->traces->columns);
    }
    LR_TRY(lr_signal_open(set, options->traces, options->samples, &options->signal, NULL, resources,
                          &open->attacked, error));
    lr_resources left = left_by(open, resources);
    return profile ? lr_signal_open(profile, (lr_range){0, LR_TO_END}, options->samples,
                                    &options->signal, open->attacked, &left, &open->profile, error)
                   : LR_OK;
}

static lr_status run_on_signals(const signals *open, const lr_target *target,
                                const lr_attack_options *options, const lr_resources *resources,
                                lr_attack_result *result, lr_error *error)
{
    const lr_signal_view *view = lr_signal_get(open->attacked);
    lr_attack_options viewed = *options;
    viewed.traces = view->traces;
    viewed.samples = view->samples;
    viewed.profile = open->profile ? &lr_signal_get(open->profile)->set : NULL;
    lr_resources left = left_by(open, resources);
    return run(&view->set, target, &viewed, &left, result, error);
}

static lr_status run_without_dead(const signals *open, const lr_target *target,
                                  const lr_attack_options *options, const lr_resources *resources,
                                  lr_attack_result *result, lr_error *error)
{
    bool again, profile_again = false;
    LR_TRY(run_on_signals(open, target, options, resources, result, error));
    LR_TRY(lr_signal_drop_dead(open->attacked, resources, &again, error));
    if (open->profile) {
        LR_TRY(lr_signal_drop_dead(open->profile, resources, &profile_again, error));
    }
    if (again || profile_again) {
        lr_attack_result_free(result);
        LR_TRY(run_on_signals(open, target, options, resources, result, error));
    }
    result->signal = lr_signal_get(open->attacked)->facts;
    result->samples = result->signal.samples;
    if (open->profile) {
        result->profile_signal = lr_signal_get(open->profile)->facts;
    }
    for (size_t i = 0; i < result->result_count; i++) {
        locate_peaks(open->attacked, &result->results[i]);
    }
    return LR_OK;
}

lr_status lr_attack(const lr_set *set, const lr_target *target, const lr_attack_options *options,
                    const lr_resources *resources, lr_attack_result *result, lr_error *error)
{
    *result = (lr_attack_result){0};
    lr_selection selection;
    LR_TRY(lr_rank_check_options(&(lr_rank_options){.bits = options->bits}, error));
    LR_TRY(lr_lra_check_degree(options->lra_degree, error));
    LR_TRY(lr_select(set, target, options->traces, options->samples, &selection, error));
    signals open = {0};
    lr_status status = open_signals(set, options, resources, &open, error);
    if (status == LR_OK) {
        status = run_without_dead(&open, target, options, resources, result, error);
    }
    lr_signal_close(open.profile);
    lr_signal_close(open.attacked);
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
