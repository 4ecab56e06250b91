#include "jobs/attack/curve_search.h"

#include <leakrank/verdict.h>

#include "attacks/distinguishers.h"
#include "base/error.h"
#include "base/list.h"
#include "base/sizes.h"
#include "jobs/attack/combine.h"
#include "jobs/attack/curve.h"
#include "jobs/attack/searches.h"

#include <stdlib.h>
#include <string.h>

bool lr_curve_is_point_by_point(const lr_attack_options *options, const lr_setups *setups)
{
    return options->curve_points && options->signal.order == 2 && !setups->items->by_shares;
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
        if (lr_distinguisher_named(result->results[i].distinguisher)) {
            lr_list_append(names, sizeof names, ",", "%s", result->results[i].distinguisher);
        }
        free(result->results[i].curve);
        result->results[i].curve = NULL;
    }
    LR_TRY(lr_curve_allocate(count, result, error));
    options.curve_points = 1;
    options.keep_timelines = false;
    for (size_t point = 0; point < count; point++) {
        lr_attack_result earlier = {0};
        const lr_attack_result *found = result;
        if (point + 1 < count) {
            options.traces.end = options.traces.begin + points[point];
            lr_setup alone = {LR_ASKED_FOR, chosen.target, chosen.order, .distinguishers = names,
                              .folded = chosen.folded};
            LR_TRY(lr_search_setup(set, &options, &alone, resources, &earlier, error));
            found = &earlier;
        }
        for (size_t i = 0; i < found->result_count; i++) {
            result->results[i].curve[point] =
                (lr_curve_point){found->traces + found->signal.inliers, found->results[i].rank};
        }
        lr_attack_result_free(&earlier);
    }
    return LR_OK;
}

/* A combination has scores only for all the traces, so each earlier point takes a whole search. */
static lr_status add_combined_points(const lr_set *set, lr_attack_options options,
                                     const lr_setups *setups, const lr_resources *resources,
                                     lr_attack_result *result, lr_error *error)
{
    lr_distinguisher_result *last = &result->results[result->result_count - 1];
    if (strcmp(last->distinguisher, LR_COMBINED) != 0) {
        return LR_OK;
    }
    options.curve_points = 1;
    options.keep_timelines = false;
    for (size_t point = 0; point + 1 < result->curve_count; point++) {
        lr_curve_point *own = &last->curve[point];
        options.traces.end = options.traces.begin + own->traces;
        lr_setups again = *setups;
        lr_attack_result earlier = {0};
        const lr_setup *chosen;
        lr_status status =
            lr_search_setups(set, &options, &again, resources, &earlier, &chosen, error);
        if (status == LR_OK &&
            earlier.results[earlier.verdict].rank.log2_upper < own->rank.log2_upper) {
            own->rank = earlier.results[earlier.verdict].rank;
        }
        lr_attack_result_free(&earlier);
        LR_TRY(status);
    }
    return LR_OK;
}

/* The most traces at which no result has the key yet; 0 if the curve does not end with the key. */
static size_t last_undisclosed(const lr_attack_result *result)
{
    size_t traces = SIZE_MAX;
    for (size_t i = 0; i < result->result_count; i++) {
        size_t own = 0;
        const lr_distinguisher_result *one = &result->results[i];
        for (size_t at = 0; one->disclosure && one->curve[at].traces < one->disclosure; at++) {
            own = one->curve[at].traces;
        }
        traces = one->disclosure ? lr_min(traces, own) : traces;
    }
    return traces == SIZE_MAX ? 0 : traces;
}

/* The search ends with the first chain that recovers the key, which may need far more traces than
 * another. So CPA searches again where the curve has not yet fallen, and the stages that it finds
 * take over if their curve falls sooner. */
static lr_status find_earliest_disclosure(const lr_set *set, lr_attack_options options,
                                          const lr_setup *chosen, const lr_resources *resources,
                                          lr_attack_result *result, lr_error *error)
{
    lr_attack_options fewer = options;
    fewer.curve_points = 0;
    fewer.keep_timelines = false;
    fewer.profile = NULL;
    fewer.require_bits = -1;
    for (size_t traces = last_undisclosed(result), before = SIZE_MAX; traces > 0 && traces < before;
         before = traces, traces = last_undisclosed(result)) {
        lr_setup alone = {LR_ASKED_FOR, chosen->target, chosen->order, .folded = chosen->folded};
        lr_setup by_cpa = alone;
        by_cpa.distinguishers = lr_distinguisher_at(0)->name;
        alone.distinguishers = chosen->distinguishers;
        fewer.traces.end = fewer.traces.begin + traces;
        lr_attack_result other = {0};
        lr_status status = lr_search_setup(set, &fewer, &by_cpa, resources, &other, error);
        if (status != LR_OK) { /* a stage that was asked for may refuse so few traces */
            return status == LR_BAD_INPUT ? LR_OK : status;
        }
        bool sooner = other.search.chosen && lr_attack_recovered(&other, other.results);
        options.signal = other.signal.options;
        lr_attack_result_free(&other);
        if (!sooner) {
            break;
        }
        LR_TRY(lr_search_setup(set, &options, &alone, resources, &other, error));
        lr_curve_find_disclosures(&other);
        if (other.results[other.verdict].disclosure && last_undisclosed(&other) < traces) {
            status = lr_search_supersede(result, &other, error);
        }
        lr_attack_result_free(&other);
        LR_TRY(status);
    }
    return LR_OK;
}

lr_status lr_complete_curve(const lr_set *set, const lr_attack_options *options,
                            const lr_setups *untried, const lr_setup *chosen,
                            const lr_resources *resources, lr_attack_result *result,
                            lr_error *error)
{
    if (lr_curve_is_point_by_point(options, untried)) {
        LR_TRY(add_earlier_points(set, *options, *chosen, resources, result, error));
    }
    LR_TRY(lr_combination_fill_curve(result, error));
    LR_TRY(add_combined_points(set, *options, untried, resources, result, error));
    lr_curve_find_disclosures(result);
    if (options->search != LR_SEARCH_OFF && chosen->order == 1 && !options->predictions) {
        LR_TRY(find_earliest_disclosure(set, *options, chosen, resources, result, error));
    }
    return LR_OK;
}
