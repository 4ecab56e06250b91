#include "jobs/ttest_pairs.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/sizes.h"
#include "base/team.h"
#include "jobs/detect.h"
#include "stats/chance.h"
#include "stats/pair_test.h"

#include <math.h>
#include <stdlib.h>

/* Each candidate's budget, in pairs times traces. A core with AVX2 does about 2^34 a second. */
static const double BUDGETS[] = {
    [LR_SEARCH_QUICK] = 0x1p35, [LR_SEARCH_FULL] = 0x1p40, [LR_SEARCH_OFF] = 0x1p44};

enum {
    TRACES_IN_A_T = 128, /* a pair's t takes about as long as adding so many traces */
    LEAST_DISTANCE = 64, /* a narrower band of a matrix product is hardly faster */
};

static double pair_count(size_t samples, size_t distance)
{
    return (double)distance * ((double)samples - ((double)distance + 1) / 2);
}

static size_t affordable_distance(size_t traces, size_t samples, double budget)
{
    size_t distance = lr_min(LEAST_DISTANCE, samples - 1);
    while (distance + 1 < samples &&
           pair_count(samples, distance + 1) * (double)(traces + TRACES_IN_A_T) <= budget) {
        distance++;
    }
    return distance;
}

static void choose_pairs(const lr_view *view, const lr_ttest_options *options,
                         lr_ttest_pairs *pairs)
{
    lr_search_effort usual = options->fail_on_leak ? LR_SEARCH_FULL : LR_SEARCH_QUICK;
    double budget = BUDGETS[options->search == LR_SEARCH_DEFAULT ? usual : options->search];
    size_t samples = lr_range_length(view->samples);
    size_t wanted = lr_min(options->signal.pair_distance, samples - 1);
    size_t affordable = affordable_distance(lr_range_length(view->traces), samples, budget);
    pairs->distance = lr_min(wanted, affordable);
    pairs->tested = (size_t)pair_count(samples, pairs->distance);
    pairs->over_budget = affordable < wanted;
}

static lr_status create_map(const lr_view *view, size_t cell_width, lr_ttest_pairs *pairs,
                            lr_error *error)
{
    pairs->map_side = lr_divide_up(lr_range_length(view->samples), cell_width);
    pairs->map = lr_allocate_zeroed(pairs->map_side * pairs->map_side, sizeof(double));
    for (size_t cell = 0; cell < pairs->map_side; cell++) {
        pairs->map_samples[cell] =
            lr_nearest_recorded(view, view->samples.begin + cell * cell_width);
    }
    return pairs->map ? LR_OK : LR_OUT_OF_MEMORY(error);
}

static void mark_untested(lr_ttest_pairs *pairs, size_t cell_width)
{
    for (size_t row = 0; row < pairs->map_side; row++) {
        for (size_t column = 0; column < pairs->map_side; column++) {
            if (column < row + (cell_width == 1) ||
                (column > row && (column - row - 1) * cell_width >= pairs->distance)) {
                pairs->map[row * pairs->map_side + column] = NAN;
            }
        }
    }
}

/* Products have the long tails of squares, so the thresholds are those of order 2, and a leak must
 * pass with the pooled variance too. The pairs are so many that small groups of coarse samples
 * would still split perfectly by chance, which the bound for any noise allows for. */
static void set_thresholds(lr_views views, double given, size_t tested, lr_pair_test *test)
{
    size_t tests = lr_tests_counted(views, tested);
    const size_t *sizes = test->group_sizes;
    double any_noise = lr_chance_split(sizes, tests);
    double chance = fmax(lr_chance_t(2, sizes, tests), any_noise);
    bool as_given = given > 0 && !views.earlier;
    test->threshold = as_given ? given : fmax(given > 0 ? given : LR_USUAL_THRESHOLD, chance);
    test->pooled_threshold =
        as_given ? 0 : test->threshold * fmax(lr_chance_t(1, sizes, tests), any_noise) / chance;
}

lr_status lr_test_pairs(lr_views views, const lr_ttest_options *options,
                        const lr_centring *centrings, const lr_resources *resources,
                        lr_ttest_result *result, double *evidence, lr_error *error)
{
    const lr_view *view = views.attacked;
    lr_ttest_pairs *pairs = &result->pairs;
    choose_pairs(view, options, pairs);
    if (!pairs->tested) {
        return LR_OK;
    }
    lr_pair_test test = {{view->set.traces, view->set.plaintexts, view->traces, view->samples},
                         centrings,
                         {result->group_sizes[0], result->group_sizes[1]},
                         pairs->distance,
                         .cell_width =
                             lr_divide_up(lr_range_length(view->samples), LR_PAIR_MAP_SIDE)};
    set_thresholds(views, options->threshold, pairs->tested, &test);
    LR_TRY(lr_team_broadcast(resources, &test.threshold, sizeof(double), error));
    LR_TRY(lr_team_broadcast(resources, &test.pooled_threshold, sizeof(double), error));
    LR_TRY(create_map(view, test.cell_width, pairs, error));
    test.map = pairs->map;
    lr_pair_peak peak;
    LR_TRY(lr_pair_test_run(&test, resources, &peak, error));
    mark_untested(pairs, test.cell_width);
    pairs->threshold = test.threshold;
    pairs->max_abs_t = peak.t;
    pairs->sample = lr_nearest_recorded(view, view->samples.begin + peak.first);
    pairs->second_sample = lr_nearest_recorded(view, view->samples.begin + peak.second);
    pairs->leaks = peak.leaks;
    pairs->unconfirmed = !peak.leaks && peak.t > test.threshold;
    double lesser = test.pooled_threshold > 0
                        ? fmin(peak.t, peak.pooled * test.threshold / test.pooled_threshold)
                        : peak.t;
    *evidence = fmax(*evidence, fmin(lr_t_evidence(2, test.group_sizes, lesser, pairs->tested),
                                     lr_split_evidence(test.group_sizes, lesser, pairs->tested)));
    return LR_OK;
}
