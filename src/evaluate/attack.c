#include <leakrank/attack.h>
#include <leakrank/verdict.h>

#include "base/error.h"
#include "base/list.h"
#include "base/memory.h"
#include "base/sizes.h"
#include "base/team.h"
#include "evaluate/curve.h"
#include "evaluate/preprocessed.h"
#include "evaluate/variances.h"
#include "evaluate/verdict.h"
#include "signal/signal.h"
#include "stats/scorer.h"

#include <math.h>
#include <stdlib.h>

lr_attack_options lr_attack_defaults(void)
{
    return (lr_attack_options){.traces = {0, LR_TO_END},
                               .samples = {0, LR_TO_END},
                               .signal = lr_signal_defaults(),
                               .lra_degree = 1,
                               .window = LR_DEFAULT_WINDOW,
                               .bits = lr_rank_defaults().bits};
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
    double *variances;             /* of the attacked samples, if the last run had them at hand */
} signals;

/* Each signal takes at most half of what it is offered. */
static lr_resources left_by(const signals *open, const lr_resources *resources)
{
    lr_resources left = lr_left_by_signal(open->attacked, resources);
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

static lr_status run_on_signals(signals *open, const lr_target *target,
                                const lr_attack_options *options, const lr_resources *resources,
                                lr_attack_result *result, lr_error *error)
{
    const lr_signal_view *view = lr_signal_get(open->attacked);
    lr_attack_options viewed = *options;
    viewed.traces = view->traces;
    viewed.samples = view->samples;
    viewed.profile = open->profile ? &lr_signal_get(open->profile)->set : NULL;
    lr_resources left = left_by(open, resources);
    free(open->variances);
    open->variances = NULL;
    return lr_reach_verdict(&view->set, target, &viewed, &left, result,
                            view->facts.pairs ? NULL : &open->variances, error);
}

/* Lower is stronger. Without a key, the margins have to tell. */
static double weakness(const lr_attack_result *attack)
{
    const lr_distinguisher_result *result = &attack->results[attack->verdict];
    double margins = 0;
    for (size_t i = 0; i < result->scores.subkeys; i++) {
        margins += result->subkeys[i].margin;
    }
    return result->all_tie ? INFINITY : attack->ranked ? result->rank.log2_best_case : -margins;
}

static bool is_stronger(const lr_attack_result *without, const lr_attack_result *with)
{
    /* Chance alone must not favour a rank from less than half the traces. */
    if (without->ranked && 2 * without->traces < with->traces &&
        weakness(without) > lr_rank_beyond_luck(without->key_bits)) {
        return false;
    }
    if (with->signal.swollen.count && weakness(without) == weakness(with)) {
        return true; /* to drop the faulty traces changes less than to mend their samples */
    }
    return without->ranked == with->ranked ? weakness(without) < weakness(with) : without->ranked;
}

/* To keep a glitch or to replace values must gain more than chance would. */
static bool leaks_more(const lr_attack_result *one, const lr_attack_result *other)
{
    if (one->ranked != other->ranked) {
        return false;
    }
    return one->ranked
               ? weakness(one) < weakness(other) && lr_beats_chance(weakness(one), one->key_bits)
               : weakness(one) < weakness(other) - LR_DECISIVE_MARGIN_BITS;
}

/* Leaves in `result` the one of the two that the leader chooses, and frees the other. */
static lr_status settle_on(bool takes_other, lr_attack_result *other, const lr_resources *resources,
                           lr_attack_result *result, lr_error *error)
{
    lr_status status = lr_team_broadcast(resources, &takes_other, sizeof takes_other, error);
    lr_attack_result_free(takes_other ? result : other);
    *result = takes_other ? *other : *result;
    return status;
}

static void note_facts(const signals *open, lr_attack_result *result)
{
    result->signal = lr_signal_get(open->attacked)->facts;
    result->samples = result->signal.samples;
    if (open->profile) {
        result->profile_signal = lr_signal_get(open->profile)->facts;
    }
}

/* For signals that have changed since the last run. */
static lr_status run_anew(signals *open, const lr_target *target, const lr_attack_options *options,
                          const lr_resources *resources, lr_attack_result *result, lr_error *error)
{
    *result = (lr_attack_result){0};
    lr_status status = run_on_signals(open, target, options, resources, result, error);
    if (status == LR_OK) {
        note_facts(open, result);
    } else {
        lr_attack_result_free(result);
    }
    return status;
}

/* `result` is of the first run, which had every trace. It stands if the wild ones are the leak. */
static lr_status run_again(signals *open, const lr_target *target, const lr_attack_options *options,
                           const lr_resources *resources, lr_attack_result *result, lr_error *error)
{
    bool had_wild = result->signal.wild.count || result->profile_signal.wild.count;
    result->signal = lr_facts_before_dropping(result->signal);
    result->profile_signal = lr_facts_before_dropping(result->profile_signal);
    lr_attack_result without;
    LR_TRY(run_anew(open, target, options, resources, &without, error));
    return settle_on(!had_wild || !leaks_more(result, &without), &without, resources, result,
                     error);
}

/* Measures the variances if there are none. */
static lr_status replace_strays(lr_signal *signal, const double *variances,
                                const lr_resources *resources, const lr_resources *left,
                                lr_error *error)
{
    lr_signal_view view = lr_signal_before_products(signal);
    double *measured = NULL;
    lr_status status = variances ? LR_OK : lr_measure_variances(&view, left, &measured, error);
    if (status == LR_OK) {
        status =
            lr_signal_replace_strays(signal, variances ? variances : measured, resources, error);
    }
    free(measured);
    return status;
}

static bool has_swollen(const lr_signal *signal)
{
    return signal && lr_signal_get(signal)->facts.swollen.count;
}

/* Faults that are too common or too mild to be wild can hide a leak too. */
static lr_status try_without_strays(signals *open, const lr_target *target,
                                    const lr_attack_options *options, const lr_resources *resources,
                                    lr_attack_result *result, lr_error *error)
{
    lr_resources left = left_by(open, resources);
    LR_TRY(replace_strays(open->attacked, open->variances, resources, &left, error));
    if (open->profile) {
        lr_resources offered = lr_left_by_signal(open->attacked, resources);
        LR_TRY(replace_strays(open->profile, NULL, &offered, &left, error));
    }
    if (!has_swollen(open->attacked) && !has_swollen(open->profile)) {
        return LR_OK;
    }
    lr_attack_result without;
    LR_TRY(run_anew(open, target, options, resources, &without, error));
    return settle_on(leaks_more(&without, result), &without, resources, result, error);
}

static lr_status run_until_settled(signals *open, const lr_target *target,
                                   const lr_attack_options *options, const lr_resources *resources,
                                   lr_attack_result *result, lr_error *error)
{
    bool again, profile_again = false;
    LR_TRY(run_on_signals(open, target, options, resources, result, error));
    LR_TRY(lr_signal_drop_dead(open->attacked, resources, &again, error));
    if (open->profile) {
        LR_TRY(lr_signal_drop_dead(open->profile, resources, &profile_again, error));
    }
    note_facts(open, result);
    if (again || profile_again) {
        LR_TRY(run_again(open, target, options, resources, result, error));
    }
    if (result->ranked && weakness(result) > 0) {
        LR_TRY(try_without_strays(open, target, options, resources, result, error));
    }
    for (size_t i = 0; i < result->result_count; i++) {
        locate_peaks(open->attacked, &result->results[i]);
    }
    return LR_OK;
}

static lr_status attack_as_asked(const lr_set *set, const lr_target *target,
                                 const lr_attack_options *options, const lr_resources *resources,
                                 lr_attack_result *result, lr_error *error)
{
    *result = (lr_attack_result){0};
    lr_selection selection;
    LR_TRY(lr_rank_check_options(&(lr_rank_options){.bits = options->bits}, error));
    LR_TRY(lr_lra_check_degree(options->lra_degree, error));
    LR_TRY(lr_select(set, target, options->traces, options->samples, &selection, error));
    signals open = {0};
    lr_status status = open_signals(set, options, resources, &open, error);
    if (status == LR_OK) {
        status = run_until_settled(&open, target, options, resources, result, error);
    }
    free(open.variances);
    lr_signal_close(open.profile);
    lr_signal_close(open.attacked);
    return status;
}

/* Attacks with all the far traces or with none, and takes that result if it is better. */
static lr_status try_far_traces(const lr_set *set, const lr_target *target,
                                lr_attack_options options, bool keep, const lr_resources *resources,
                                lr_attack_result *result, lr_error *error)
{
    options.signal.keep_wild = keep;
    options.signal.drop_all_wild = !keep;
    lr_attack_result other;
    lr_status status = attack_as_asked(set, target, &options, resources, &other, error);
    if (status != LR_OK) {
        lr_attack_result_free(&other);
        return status;
    }
    return settle_on((keep ? leaks_more : is_stronger)(&other, result), &other, resources, result,
                     error);
}

/* Far traces may be glitches that drown the leak, or the leak itself. An attacker would try with
 * them and without. */
static lr_status attack_once(const lr_set *set, const lr_target *target,
                             const lr_attack_options *options, const lr_resources *resources,
                             lr_attack_result *result, lr_error *error)
{
    LR_TRY(attack_as_asked(set, target, options, resources, result, error));
    bool untried =
        lr_wild_is_untried(&result->signal) || lr_wild_is_untried(&result->profile_signal);
    if (result->signal.outlying.count || result->profile_signal.outlying.count) {
        LR_TRY(try_far_traces(set, target, *options, false, resources, result, error));
    }
    return untried ? try_far_traces(set, target, *options, true, resources, result, error) : LR_OK;
}

/* Products are centred on the mean of all the traces in use, so each point has its own. */
static lr_status attack_each_point(const lr_set *set, const lr_target *target,
                                   lr_attack_options options, const lr_resources *resources,
                                   lr_attack_result *result, lr_error *error)
{
    size_t points[LR_MAX_CURVE_POINTS];
    size_t count = lr_curve_spread(
        options.curve_points, lr_min(options.traces.end, set->traces->rows) - options.traces.begin,
        points);
    options.curve_points = 1;
    LR_TRY(attack_once(set, target, &options, resources, result, error));
    char names[128] = "";
    for (size_t i = 0; i < result->result_count; i++) {
        lr_list_append(names, sizeof names, ",", "%s", result->results[i].distinguisher);
        free(result->results[i].curve);
        result->results[i].curve = NULL;
    }
    LR_TRY(lr_curve_allocate(count, result, error));
    options.distinguishers = names;
    options.keep_timelines = false;
    for (size_t point = 0; point < count; point++) {
        lr_attack_result earlier = {0};
        options.traces.end = options.traces.begin + points[point];
        const lr_attack_result *found = point + 1 < count ? &earlier : result;
        lr_status status = found == result
                               ? LR_OK
                               : attack_once(set, target, &options, resources, &earlier, error);
        for (size_t i = 0; i < result->result_count && status == LR_OK; i++) {
            result->results[i].curve[point] =
                (lr_curve_point){found->traces, found->results[i].rank};
        }
        lr_attack_result_free(&earlier);
        LR_TRY(status);
    }
    return LR_OK;
}

lr_status lr_attack(const lr_set *set, const lr_target *target, const lr_attack_options *options,
                    const lr_resources *resources, lr_attack_result *result, lr_error *error)
{
    *result = (lr_attack_result){0};
    if (options->curve_points > LR_MAX_CURVE_POINTS) {
        return LR_FAIL(error, LR_BAD_ARGUMENT,
                       "a curve of %zu points has more than the limit of %d", options->curve_points,
                       LR_MAX_CURVE_POINTS);
    }
    lr_status status = options->curve_points && options->signal.order == 2
                           ? attack_each_point(set, target, *options, resources, result, error)
                           : attack_once(set, target, options, resources, result, error);
    if (status == LR_OK) {
        lr_curve_find_disclosures(result);
    } else {
        lr_attack_result_free(result);
    }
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
