#include <leakrank/attack.h>
#include <leakrank/verdict.h>

#include "attacks/distinguishers.h"
#include "base/error.h"
#include "base/list.h"
#include "base/matrix.h"
#include "base/sizes.h"
#include "jobs/attack/curve.h"
#include "jobs/attack/gate.h"
#include "jobs/attack/overlap.h"
#include "jobs/attack/scoring.h"
#include "jobs/cross_check.h"
#include "stats/chance.h"

#include <math.h>
#include <stdlib.h>

lr_attack_options lr_attack_defaults(void)
{
    return (lr_attack_options){.traces = {0, LR_TO_END},
                               .samples = {0, LR_TO_END},
                               .signal = lr_signal_defaults(),
                               .profile_traces = {0, LR_TO_END},
                               .require_bits = -1,
                               .lra_degree = 1,
                               .window = LR_DEFAULT_WINDOW,
                               .bits = lr_rank_defaults().bits};
}

/* From columns of the products to samples of the trace. */
static void locate_peaks(const lr_view *view, lr_distinguisher_result *result)
{
    lr_scores *scores = &result->scores;
    for (size_t i = 0; i < scores->subkeys; i++) {
        lr_sample_pair pair = lr_view_recorded_samples(view, result->subkeys[i].sample);
        result->subkeys[i].sample = pair.first;
        result->subkeys[i].second_sample = pair.second;
    }
    for (size_t i = 0; i < scores->subkeys * scores->guesses; i++) {
        scores->sample[i] = lr_view_recorded_samples(view, scores->sample[i]).first;
    }
    if (scores->waveform.found) {
        lr_range *samples = &scores->waveform.samples;
        *samples = (lr_range){lr_view_recorded_samples(view, samples->begin).first,
                              lr_view_recorded_samples(view, samples->end - 1).second + 1};
    }
}

/* Where nothing leaks, a lead of m bits has a chance of about 2^-m, in each subkey anew. */
static double margin_evidence(const lr_distinguisher_result *result, bool first, bool *decisive)
{
    const lr_distinguisher *row = lr_distinguisher_named(result->distinguisher);
    if (result->all_tie || !lr_margins_count(row, &result->scores, first)) {
        return 0;
    }
    double sum = 0, least = INFINITY;
    for (size_t i = 0; i < result->scores.subkeys; i++) {
        sum += result->subkeys[i].margin;
        least = fmin(least, result->subkeys[i].margin);
    }
    *decisive |= least >= LR_DECISIVE_MARGIN_BITS;
    return lr_combined_evidence(sum, result->scores.subkeys);
}

/* Where nothing leaks, the rank is uniform, since no score depends on the key. Margins count only
 * where the rank can say no more: without a key, or once that comes first. */
static lr_outcome outcome_of(const lr_attack_result *attack)
{
    lr_outcome outcome = {0};
    bool decisive = false;
    for (size_t i = 0; i < attack->result_count; i++) {
        const lr_distinguisher_result *result = &attack->results[i];
        double evidence = attack->ranked ? attack->key_bits - result->rank.log2_upper : 0;
        if (!attack->ranked || lr_attack_recovered(attack, result)) {
            evidence += margin_evidence(result, i == 0, &decisive);
        }
        outcome.evidence = fmax(outcome.evidence, evidence);
    }
    const lr_distinguisher_result *strongest = &attack->results[attack->verdict];
    if (attack->ranked) {
        outcome.strength = strongest->all_tie ? -INFINITY : -strongest->rank.log2_best_case;
        outcome.conclusive = outcome.strength >= 0;
    } else { /* below any rank, as dropping a few traces may leave one key */
        outcome.strength = -(double)attack->key_bits - 1 / (1 + outcome.evidence);
        outcome.conclusive = decisive;
    }
    outcome.evidence -= log2((double)attack->result_count);
    return outcome;
}

static lr_status run(const void *job, const lr_setup *setup, lr_views views,
                     const lr_resources *resources, void *out, lr_outcome *outcome, lr_error *error)
{
    lr_attack_result *result = out;
    const lr_view *view = views.attacked;
    lr_attack_options options = *(const lr_attack_options *)job;
    options.traces = view->traces;
    options.samples = view->samples;
    options.signal = view->facts.options;
    options.distinguishers = setup->distinguishers;
    options.profile = views.profile ? &views.profile->set : NULL;
    options.profile_traces = views.profile ? views.profile->traces : (lr_range){0};
    if (setup->role == LR_CHECK) {
        options.poi = options.curve_points = 0;
        options.lra_degree = 1;
        options.keep_timelines = false;
    }
    LR_TRY(lr_reach_verdict(&view->set, setup->target, &options, resources, result, error));
    result->target = lr_target_facts_of(setup->target);
    result->samples = view->facts.samples;
    result->signal = view->facts;
    if (views.profile) {
        result->profile_signal = views.profile->facts;
    }
    for (size_t i = 0; i < result->result_count; i++) {
        locate_peaks(view, &result->results[i]);
    }
    *outcome = outcome_of(result);
    return LR_OK;
}

static void free_result(void *result)
{
    lr_attack_result_free(result);
}

static lr_status search(const lr_set *set, const lr_attack_options *options, lr_setup *setups,
                        size_t setup_count, const lr_resources *resources, lr_attack_result *result,
                        const lr_setup **chosen, lr_error *error)
{
    lr_search whole = {.set = set,
                       .profile = options->profile,
                       .traces = options->traces,
                       .profile_traces = options->profile_traces,
                       .samples = options->samples,
                       .signal = options->signal,
                       .effort = options->search,
                       .gated = options->require_bits >= 0,
                       .key_bits = setups->target->info.key_bits,
                       .setups = setups,
                       .setup_count = setup_count,
                       .result_bytes = sizeof *result,
                       .run = run,
                       .free = free_result,
                       .job = options};
    return lr_search_run(&whole, resources, result, &result->search, chosen, error);
}

/* Products are centred on the mean of all the traces in use, so each point needs a search of its
 * own. `result` is that of the last point. */
static lr_status add_earlier_points(const lr_set *set, lr_attack_options options, lr_setup chosen,
                                    const lr_resources *resources, lr_attack_result *result,
                                    lr_error *error)
{
    size_t points[LR_MAX_CURVE_POINTS];
    size_t count = lr_curve_spread(
        options.curve_points, lr_min(options.traces.end, set->traces->rows) - options.traces.begin,
        points);
    char names[128] = "";
    for (size_t i = 0; i < result->result_count; i++) {
        lr_list_append(names, sizeof names, ",", "%s", result->results[i].distinguisher);
        free(result->results[i].curve);
        result->results[i].curve = NULL;
    }
    LR_TRY(lr_curve_allocate(count, result, error));
    chosen.role = LR_ASKED_FOR;
    chosen.distinguishers = names;
    options.curve_points = 1;
    options.keep_timelines = false;
    for (size_t point = 0; point < count; point++) {
        lr_attack_result earlier = {0};
        const lr_attack_result *found = result;
        if (point + 1 < count) {
            options.traces.end = options.traces.begin + points[point];
            LR_TRY(search(set, &options, &chosen, 1, resources, &earlier, NULL, error));
            found = &earlier;
        }
        for (size_t i = 0; i < result->result_count; i++) {
            result->results[i].curve[point] =
                (lr_curve_point){found->traces + found->signal.inliers, found->results[i].rank};
        }
        lr_attack_result_free(&earlier);
    }
    return LR_OK;
}

static lr_status check_options(const lr_set *set, const lr_target *target,
                               const lr_attack_options *options, lr_error *error)
{
    if (options->allow_no_leak && !(options->require_bits >= 0)) {
        return LR_FAIL(error, LR_BAD_ARGUMENT, "--allow-no-leak needs --require-bits");
    }
    if (isnan(options->require_bits)) {
        return LR_FAIL(error, LR_BAD_ARGUMENT, "--require-bits must be a number");
    }
    if (options->curve_points > LR_MAX_CURVE_POINTS) {
        return LR_FAIL(error, LR_BAD_ARGUMENT,
                       "a curve of %zu points has more than the limit of %d", options->curve_points,
                       LR_MAX_CURVE_POINTS);
    }
    lr_selection selection;
    LR_TRY(lr_rank_check_options(&(lr_rank_options){.bits = options->bits}, error));
    LR_TRY(lr_lra_check_degree(options->lra_degree, error));
    LR_TRY(lr_select(set, target, options->traces, options->samples, &selection, error));
    const lr_set *profile = options->profile;
    if (!profile) {
        return LR_OK;
    }
    if (profile->traces->columns != set->traces->columns) {
        return LR_FAIL(error, LR_BAD_INPUT, "%s: has %zu samples, but %s has %zu",
                       profile->traces->name, profile->traces->columns, set->traces->name,
                       set->traces->columns);
    }
    return lr_profile_check_apart(profile, options->profile_traces, set, options->traces, target,
                                  error);
}

static lr_status attack(const lr_set *set, const lr_target *target,
                        const lr_attack_options *options, const lr_resources *resources,
                        lr_setups *setups, lr_attack_result *result, lr_error *error)
{
    LR_TRY(check_options(set, target, options, error));
    LR_TRY(lr_setups_list(set, target, options, setups, error));
    bool point_by_point = options->curve_points && options->signal.order == 2;
    lr_attack_options whole = *options;
    whole.curve_points = point_by_point ? 1 : options->curve_points;
    const lr_setup *chosen;
    LR_TRY(search(set, &whole, setups->items, setups->count, resources, result, &chosen, error));
    if (point_by_point) {
        LR_TRY(add_earlier_points(set, *options, *chosen, resources, result, error));
    }
    lr_curve_find_disclosures(result);
    result->table_warning = lr_setups_table_warning(setups, result);
    bool key_disagrees =
        lr_note_cross_check(set, target, &options->key, options->traces, &result->notes);
    if (options->require_bits >= 0) {
        result->gate = lr_attack_gate(result, options, setups, key_disagrees);
    }
    return LR_OK;
}

lr_status lr_attack(const lr_set *set, const lr_target *target, const lr_attack_options *options,
                    const lr_resources *resources, lr_attack_result *result, lr_error *error)
{
    *result = (lr_attack_result){0};
    lr_attack_options own = *options;
    lr_set profile = {0};
    lr_source *profile_key = NULL;
    if (options->profile) {
        profile = *options->profile;
        own.profile = &profile;
        *(target->info.uses_ciphertexts ? &profile.plaintexts : &profile.ciphertexts) = NULL;
    }
    if (options->profile && own.profile_key.size) {
        lr_matrix key = lr_matrix_dense(own.profile_key.bytes, LR_U8, 1, own.profile_key.size);
        LR_TRY(lr_source_from_memory(key, "--profile-key", &profile_key, error));
        profile.keys = profile_key;
    }
    lr_setups setups = {0};
    lr_status status = attack(set, target, &own, resources, &setups, result, error);
    if (status == LR_OK && options->profile) {
        lr_note_cross_check(options->profile, target, &own.profile_key, own.profile_traces,
                            &result->notes);
    }
    if (status != LR_OK) {
        lr_attack_result_free(result);
    }
    lr_setups_free(&setups);
    lr_source_close(profile_key);
    return status;
}

void lr_attack_result_free(lr_attack_result *result)
{
    if (result) {
        for (size_t i = 0; i < result->result_count; i++) {
            lr_scores_free(&result->results[i].scores);
            free(result->results[i].curve);
        }
        free(result->results);
        free(result->mean_trace);
        *result = (lr_attack_result){0};
    }
}
