#include <leakrank/attack.h>
#include <leakrank/verdict.h>

#include "attacks/distinguishers.h"
#include "base/error.h"
#include "base/list.h"
#include "base/sizes.h"
#include "jobs/attack/checks.h"
#include "jobs/attack/curve.h"
#include "jobs/attack/scoring.h"
#include "jobs/preprocessed.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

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
    const lr_target *target;
    const lr_attack_options *options;
} attacking;

static lr_status run(void *shared, lr_attempt *attempt, const void *best,
                     const lr_resources *resources, void *out, lr_error *error)
{
    (void)best;
    const attacking *job = shared;
    lr_attack_result *result = out;
    const lr_signal_view *view = lr_signal_get(attempt->signal);
    lr_attack_options viewed = *job->options;
    viewed.traces = view->traces;
    viewed.samples = view->samples;
    viewed.profile = attempt->profile ? &lr_signal_get(attempt->profile)->set : NULL;
    LR_TRY(lr_reach_verdict(&view->set, job->target, &viewed, resources, result, error));
    result->samples = view->facts.samples;
    for (size_t i = 0; i < result->result_count; i++) {
        locate_peaks(attempt->signal, &result->results[i]);
    }
    /* Strays harm MIA through its bins, which the pilot sets. */
    if (result->result_count == 1 &&
        lr_distinguisher_named(result->results->distinguisher)->needs & LR_NEEDS_COUNTS &&
        !view->facts.pairs) {
        attempt->decisive_traces = LR_PILOT_TRACES;
    }
    return LR_OK;
}

static void free_result(void *result)
{
    lr_attack_result_free(result);
}

/* Without a key, the margins have to tell. */
typedef struct {
    double sum, least, greatest;
} margins;

/* Of the distinguisher with the greatest sum. */
static margins widest_margins(const lr_attack_result *attack)
{
    margins widest = {-INFINITY, 0, 0};
    for (size_t i = 0; i < attack->result_count; i++) {
        const lr_distinguisher_result *result = &attack->results[i];
        margins own = {0, INFINITY, 0};
        for (size_t row = 0; row < result->scores.subkeys; row++) {
            double margin = result->subkeys[row].margin;
            own = (margins){own.sum + margin, fmin(own.least, margin), fmax(own.greatest, margin)};
        }
        bool counts = lr_margins_count(lr_distinguisher_named(result->distinguisher),
                                       &result->scores, i == 0);
        if (counts && !result->all_tie && own.sum > widest.sum) {
            widest = own;
        }
    }
    return widest;
}

/* Lower is stronger. */
static double weakness(const lr_attack_result *attack)
{
    const lr_distinguisher_result *result = &attack->results[attack->verdict];
    if (!attack->ranked) {
        return -widest_margins(attack).sum;
    }
    return result->all_tie ? INFINITY : result->rank.log2_best_case;
}

static bool is_plain(const void *result)
{
    const lr_attack_result *attack = result;
    return attack->ranked ? weakness(attack) <= 0
                          : widest_margins(attack).least >= LR_DECISIVE_MARGIN_BITS;
}

/* Chance alone must not favour a result from less than half the traces. */
static bool may_be_luck(const lr_attack_result *one, const lr_attack_result *other)
{
    return 2 * one->traces < other->traces &&
           (one->ranked ? weakness(one) > lr_rank_beyond_luck(one->key_bits)
                        : widest_margins(one).greatest < LR_DECISIVE_MARGIN_BITS);
}

static bool is_stronger(const void *first, const void *second)
{
    const lr_attack_result *without = first, *with = second;
    if (may_be_luck(without, with)) {
        return false;
    }
    if (with->signal.swollen.count && weakness(without) == weakness(with)) {
        return true;
    }
    return without->ranked == with->ranked ? weakness(without) < weakness(with) : without->ranked;
}

static bool leaks_more(const void *first, const void *second)
{
    const lr_attack_result *one = first, *other = second;
    if (one->ranked != other->ranked || may_be_luck(one, other)) {
        return false;
    }
    return one->ranked
               ? weakness(one) < weakness(other) && lr_beats_chance(weakness(one), one->key_bits)
               : weakness(one) < weakness(other) - LR_DECISIVE_MARGIN_BITS;
}

static lr_status attack_once(const lr_set *set, const lr_target *target,
                             const lr_attack_options *options, const lr_resources *resources,
                             lr_attack_result *result, lr_error *error)
{
    static const lr_job_kind kind = {sizeof *result,
                                     offsetof(lr_attack_result, signal),
                                     offsetof(lr_attack_result, profile_signal),
                                     run,
                                     free_result,
                                     is_plain,
                                     leaks_more,
                                     .is_stronger = is_stronger};
    lr_selection selection;
    LR_TRY(lr_rank_check_options(&(lr_rank_options){.bits = options->bits}, error));
    LR_TRY(lr_lra_check_degree(options->lra_degree, error));
    LR_TRY(lr_select(set, target, options->traces, options->samples, &selection, error));
    const lr_set *profile = options->profile;
    /* Their products could agree in number all the same. */
    if (profile && options->signal.order == 2 && profile->traces->columns != set->traces->columns) {
        return LR_FAIL(error, LR_BAD_INPUT, "%s: has %zu samples, but %s has %zu",
                       profile->traces->name, profile->traces->columns, set->traces->name,
                       set->traces->columns);
    }
    attacking job = {target, options};
    lr_preprocessed_job whole = {&kind,
                                 &job,
                                 set,
                                 profile,
                                 options->traces,
                                 options->samples,
                                 options->signal,
                                 options->profile_traces};
    return lr_run_preprocessed(&whole, resources, result, error);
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
                (lr_curve_point){found->traces + found->signal.typical, found->results[i].rank};
        }
        lr_attack_result_free(&earlier);
        LR_TRY(status);
    }
    return LR_OK;
}

lr_status lr_attack_unchecked(const lr_set *set, const lr_target *target,
                              const lr_attack_options *options, const lr_resources *resources,
                              lr_attack_result *result, lr_error *error)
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
