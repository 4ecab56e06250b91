#include <leakrank/attack.h>
#include <leakrank/verdict.h>

#include "attacks/distinguishers.h"
#include "base/error.h"
#include "base/join.h"
#include "base/matrix.h"
#include "base/scale.h"
#include "base/sizes.h"
#include "io/notes.h"
#include "jobs/attack/curve_search.h"
#include "jobs/attack/fold.h"
#include "jobs/attack/gate.h"
#include "jobs/attack/large.h"
#include "jobs/attack/masks.h"
#include "jobs/attack/overlap.h"
#include "jobs/attack/reading.h"
#include "jobs/attack/searches.h"
#include "jobs/large.h"
#include "jobs/predictions.h"

#include <math.h>
#include <stdlib.h>

lr_attack_options lr_attack_defaults(void)
{
    lr_signal_options signal = lr_signal_defaults();
    signal.order = 0;
    return (lr_attack_options){.traces = {0, LR_TO_END},
                               .samples = {0, LR_TO_END},
                               .signal = signal,
                               .profile_traces = {0, LR_TO_END},
                               .require_bits = -1,
                               .lra_degree = 1,
                               .window = LR_DEFAULT_WINDOW,
                               .bits = lr_rank_defaults().bits};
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
    if (lr_target_is_chained(target)) {
        return LR_FAIL(error, LR_BAD_ARGUMENT, "%s takes no --profile", target->info.name);
    }
    if (profile->traces->columns != set->traces->columns) {
        return LR_FAIL(error, LR_BAD_INPUT, "%s: has %zu samples, but %s has %zu",
                       profile->traces->name, profile->traces->columns, set->traces->name,
                       set->traces->columns);
    }
    return lr_profile_check_apart(profile, options->profile_traces, set, options->traces, target,
                                  error);
}

/* The new result takes the place of the old, unless it is weaker. The log keeps both searches'
 * candidates. */
static lr_status search_again(const lr_set *set, const lr_attack_options *options,
                              lr_setups *setups, const lr_resources *resources,
                              lr_attack_result *result, const lr_setup **chosen, bool *taken,
                              lr_error *error)
{
    lr_attack_result other = {0};
    const lr_setup *own;
    lr_status status = lr_search_setups(set, options, setups, resources, &other, &own, error);
    *taken = status == LR_OK && other.results[other.verdict].rank.log2_best_case <=
                                    result->results[result->verdict].rank.log2_best_case;
    if (*taken) {
        *chosen = own;
        status = lr_search_supersede(result, &other, error);
    }
    lr_attack_result_free(&other);
    return status;
}

static lr_status attack(const lr_set *recorded, const lr_target *asked,
                        const lr_attack_options *options, const lr_resources *resources,
                        lr_setups *setups, lr_attack_result *result, lr_error *error)
{
    lr_folded_set folded;
    LR_TRY(lr_setups_list(recorded, asked, options, &folded, setups, error));
    const lr_set searched = lr_fold_searched(&folded), *set = &searched;
    const lr_target *target = setups->items->target;
    LR_TRY(check_options(recorded, target, options, error));
    lr_resources rest;
    LR_TRY(lr_large_reserve(setups, options, resources, &rest, error));
    resources = &rest;
    lr_attack_options whole = *options;
    whole.curve_points = lr_curve_is_point_by_point(options, setups) ? 1 : options->curve_points;
    const lr_setup *chosen;
    lr_setups untried = *setups;
    LR_TRY(lr_search_setups(set, &whole, setups, resources, result, &chosen, error));
    lr_better_reading reading = lr_find_better_reading(setups, options, result);
    lr_setups reread;
    if (reading.target) {
        reread = untried;
        lr_keep_reading(&reread, reading.target);
        LR_TRY(
            search_again(set, &whole, &reread, resources, result, &chosen, &reading.taken, error));
    }
    if (reading.taken) {
        lr_keep_reading(&untried, reading.target);
    }
    if (options->search != LR_SEARCH_OFF &&
        !lr_attack_recovered(result, &result->results[result->verdict])) {
        lr_setups_note_gaps(setups, &folded.set, &result->search);
    }
    LR_TRY(lr_complete_curve(set, options, &untried, chosen, resources, result, error));
    lr_note_reading(&reading, result);
    bool key_disagrees =
        lr_note_cross_check(recorded, target, &options->key, options->traces, &result->notes);
    if (options->require_bits >= 0) {
        result->gate = lr_attack_gate(result, options, setups, key_disagrees);
    }
    lr_large_report(set, setups, options, result);
    lr_fold_report(&folded, result);
    return LR_OK;
}

/* The set keeps its codes, and the profile takes its scale. The caller closes `*rescaled`. */
static lr_status rescale_profile(const lr_set *set, lr_set *profile, lr_source **rescaled,
                                 lr_error *error)
{
    lr_source *traces = profile->traces;
    if (!traces || !set->traces || !lr_scales_differ(traces->scale, set->traces->scale)) {
        return LR_OK;
    }
    LR_TRY(lr_source_view(traces, (lr_range){0, traces->rows}, (lr_range){0, traces->columns},
                          rescaled, error));
    LR_TRY(lr_source_rescale(rescaled, set->traces->scale, error));
    profile->traces = *rescaled;
    return LR_OK;
}

/* One row. For a large table it holds pairs of bytes, which are then written to `key->numbers`. */
static lr_status open_profile_key(lr_key *key, const lr_target *target, lr_source **source,
                                  lr_error *error)
{
    lr_matrix row = lr_matrix_dense(key->bytes, LR_U8, 1, key->size);
    if (target->info.is_large || key->size == LR_KEY_OF_NUMBERS) {
        size_t subkeys[LR_MAX_SUBKEYS];
        if (lr_target_subkeys(target, key, subkeys, error) != LR_OK) {
            lr_error_prefix(error, "--profile-key");
            return LR_BAD_INPUT;
        }
        for (size_t i = 0; key->size != LR_KEY_OF_NUMBERS && i < key->size; i++) {
            key->numbers[i] = key->bytes[i];
        }
        row = lr_matrix_dense(key->numbers, LR_U8, 1, 2 * target->info.all_subkeys);
    }
    return lr_source_from_memory(row, "--profile-key", source, error);
}

lr_status lr_attack(const lr_set *set, const lr_target *target, const lr_attack_options *options,
                    const lr_resources *resources, lr_attack_result *result, lr_error *error)
{
    *result = (lr_attack_result){0};
    lr_attack_options own = *options;
    LR_TRY(lr_predictions_suit_attack(&own, error));
    if (own.predictions && target->info.is_large) {
        return LR_FAIL(error, LR_BAD_ARGUMENT, "%s: --predictions takes " LR_SMALL_TABLES,
                       target->table_name);
    }
    lr_turned_predictions turned;
    LR_TRY(own.predictions ? lr_predictions_turn(&set, target, &turned, error) : LR_OK);
    lr_paired_set paired[2];
    set = lr_pair_numbers(set, target, &paired[0]);
    const lr_set *given_profile = lr_pair_numbers(options->profile, target, &paired[1]);
    lr_set profile = {0};
    lr_error unused_masks = {0};
    lr_source *profile_key = NULL;
    if (options->profile) {
        profile = *given_profile;
        own.profile = &profile;
        LR_TRY(lr_profile_take_masks(options, target, resources, &profile, &unused_masks, error));
    }
    if (options->profile && own.profile_key.size) {
        LR_TRY(open_profile_key(&own.profile_key, target, &profile_key, error));
        profile.keys = profile_key;
    }
    lr_setups setups = {0};
    lr_source *rescaled = NULL;
    lr_status status = options->profile ? rescale_profile(set, &profile, &rescaled, error) : LR_OK;
    if (status == LR_OK) {
        status = attack(set, target, &own, resources, &setups, result, error);
    }
    if (status == LR_OK && options->profile) {
        lr_note_cross_check(given_profile, setups.items->target, &own.profile_key,
                            own.profile_traces, &result->notes);
    }
    if (status == LR_OK && *unused_masks.message) {
        lr_notes_add(&result->notes, false, "left out the profile's masks: %s",
                     unused_masks.message);
    }
    if (status != LR_OK) {
        lr_attack_result_free(result);
    }
    lr_setups_free(&setups);
    lr_source_close(rescaled);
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
        lr_search_log_free(&result->search);
        free(result->results);
        free(result->mean_trace);
        *result = (lr_attack_result){0};
    }
}
