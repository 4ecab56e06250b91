#include <leakrank/verdict.h>

#include "base/error.h"
#include "base/join.h"
#include "base/sizes.h"
#include "jobs/detect.h"
#include "jobs/labels.h"
#include "jobs/search.h"
#include "jobs/ttest_pairs.h"
#include "stats/chance.h"
#include "stats/moments.h"
#include "stats/scan.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* With fewer, the squares of a group's noise are too often alike, which gives any t. */
enum { HIGHER_ORDER_TRACES = 10 };

/* The gate needs a test that would find a difference as great as the noise itself. That is a
 * signal-to-noise ratio of 1/4, at which an attack needs only about a hundred traces. */
static const double GREATEST_BLIND_EFFECT = 1;

lr_ttest_options lr_ttest_defaults(void)
{
    return (lr_ttest_options){.traces = {0, LR_TO_END},
                              .samples = {0, LR_TO_END},
                              .signal = lr_signal_defaults(),
                              .order = 1};
}

typedef struct {
    lr_ttest_result *result;
    const char *groups_name;
    lr_centring *centrings; /* NULL at order 1 */
} testing;

/* The result's rows are the mean, each order's t, and then each order's pooled t. */
static size_t series_count(const lr_ttest_result *result)
{
    return 1 + 2 * (size_t)result->order;
}

static double *t_row(const lr_ttest_result *result, unsigned order, bool pooled)
{
    return result->mean + (order + pooled * result->order) * lr_range_length(result->samples);
}

static lr_status create(void *shared, lr_matrix pilot, lr_accumulator **accumulators,
                        lr_error *error)
{
    return lr_moments_create(pilot.type, pilot.columns, ((const testing *)shared)->result->order,
                             accumulators, error);
}

static lr_status collect(void *shared, size_t stop, lr_accumulator *const *accumulators,
                         const lr_resources *resources, lr_error *error)
{
    (void)stop, (void)resources;
    const testing *job = shared;
    const lr_accumulator *moments = *accumulators;
    lr_ttest_result *result = job->result;
    size_t first = moments->first_sample - result->samples.begin;
    for (unsigned order = 1; order <= result->order; order++) {
        lr_status status = lr_moments_both_t(moments, order, t_row(result, order, false) + first,
                                             t_row(result, order, true) + first, error);
        if (status != LR_OK) {
            lr_error_prefix(error, "%s", job->groups_name);
            return status;
        }
    }
    lr_moments_means(moments, result->mean + first);
    if (job->centrings) {
        lr_moments_centrings(moments, job->centrings + first);
    }
    return LR_OK;
}

/* Sets an order's threshold and peak, and returns its evidence.
 *
 * Where the groups differ in size and the noise is skewed or coarse, Welch's t has a long tail on
 * the side where the smaller group happens to have no odd values, and the pooled t on the side
 * where it has some. The signed root of the likelihood ratio, which is close to normal, lies
 * between them. So a leak must pass with both, and the lesser of the two replaces the pooled t. A
 * threshold that the user gave for the first candidate asks for Welch's test alone. */
static double judge_order(lr_ttest_result *result, lr_views views, unsigned order, double given)
{
    const size_t *sizes = result->group_sizes;
    size_t samples = lr_range_length(result->samples);
    bool as_given = given > 0 && !views.earlier;
    double usual = given > 0 ? given : LR_USUAL_THRESHOLD;
    double chance = lr_chance_t(order, sizes, result->tests);
    double threshold = as_given ? given : fmax(usual, chance);
    /* The pooled t does not have the long tail for which order 2 raises its threshold. */
    double scale = chance / lr_chance_t(1, sizes, result->tests);
    const double *t = t_row(result, order, false);
    double *lesser = t_row(result, order, true), greatest = 0;
    for (size_t i = 0; i < samples; i++) {
        double pooled = fabs(lesser[i]) * scale;
        lesser[i] = as_given || fabs(t[i]) < pooled ? fabs(t[i]) : pooled;
        greatest = lesser[i] > greatest ? lesser[i] : greatest;
    }
    size_t peak = 0;
    double height = 0;
    for (size_t i = 0; i < samples; i++) {
        if (fabs(t[i]) > height && (lesser[i] > threshold || greatest <= threshold)) {
            height = fabs(t[i]);
            peak = i;
        }
    }
    result->orders[order - 1] = (lr_ttest_order){
        .threshold = threshold,
        .max_abs_t = height,
        .sample = lr_nearest_recorded(views.attacked, result->samples.begin + peak)};
    return lr_t_evidence(order, sizes, greatest, samples * result->order);
}

static void count_leaks(lr_ttest_result *result, unsigned order)
{
    lr_ttest_order *found = &result->orders[order - 1];
    const double *lesser = t_row(result, order, true);
    found->t = t_row(result, order, false);
    for (size_t i = 0; i < lr_range_length(result->samples); i++) {
        found->leaking_samples += lesser[i] > found->threshold;
        found->unconfirmed_samples += fabs(found->t[i]) > found->threshold;
    }
    found->unconfirmed_samples -= found->leaking_samples;
}

unsigned lr_ttest_leaking_order(const lr_ttest_result *result)
{
    for (unsigned order = 1; order <= result->order; order++) {
        if (result->orders[order - 1].leaking_samples || (order == 2 && result->pairs.leaks)) {
            return order;
        }
    }
    return 0;
}

/* Fills the result's rows, and above order 1 tests the pairs. */
static lr_status read_view(lr_views views, const lr_ttest_options *options,
                           const lr_resources *resources, lr_ttest_result *result, double *evidence,
                           lr_error *error)
{
    const lr_view *view = views.attacked;
    size_t traces = lr_range_length(view->traces), samples = lr_range_length(view->samples);
    double *room = NULL;
    lr_resources rest = *resources;
    if (options->order > 1) {
        LR_TRY(lr_scan_reserve(view->set.traces, samples, sizeof(lr_centring) / sizeof *room,
                               resources, &room, &rest, error));
    }
    testing job = {result, view->set.plaintexts->name, (lr_centring *)room};
    lr_scan scan = {
        .selection = {view->set.traces, view->set.plaintexts, view->traces, view->samples},
        .stops = &traces,
        .stop_count = 1,
        .state_bytes = lr_moments_bytes_per_sample(options->order),
        .create = create,
        .collect = collect,
        .job = &job,
        .results = {{result->mean, series_count(result) * samples * sizeof(double)},
                    {room, room ? samples * sizeof(lr_centring) : 0}}};
    lr_status status = lr_scan_run(&scan, &rest, error);
    if (status == LR_OK && room) {
        status = lr_test_pairs(views, options, job.centrings, &rest, result, evidence, error);
    }
    free(room);
    return status;
}

static lr_status test_view(lr_views views, const lr_ttest_options *options,
                           const lr_resources *resources, lr_ttest_result *result, double *evidence,
                           lr_error *error)
{
    const lr_view *view = views.attacked;
    result->samples = view->samples;
    result->signal = view->facts;
    result->order = options->order;
    size_t samples = lr_range_length(view->samples);
    lr_resources rest;
    LR_TRY(lr_scan_reserve(view->set.traces, samples, series_count(result), resources,
                           &result->mean, &rest, error));
    *evidence = -INFINITY;
    LR_TRY(read_view(views, options, &rest, result, evidence, error));
    result->tests = lr_tests_counted(views, samples * options->order);
    for (unsigned order = 1; order <= options->order; order++) {
        *evidence = fmax(*evidence, judge_order(result, views, order, options->threshold));
    }
    LR_TRY(lr_spread_series(view, series_count(result), &rest, &result->mean, error));
    result->samples = lr_view_recorded(view)->samples;
    for (unsigned order = 1; order <= options->order; order++) {
        count_leaks(result, order);
    }
    result->smallest_effect =
        lr_smallest_effect(result->group_sizes, result->orders[0].threshold, LR_TTEST_POWER);
    result->threshold = result->orders[options->order - 1].threshold;
    return LR_OK;
}

/* Counts each group's traces and, unless `outliers` is NULL, those in the view's screen. */
static lr_status count_groups(const lr_view *view, size_t sizes[2], size_t outliers[2],
                              lr_error *error)
{
    enum { AT_ONCE = 4096 };
    sizes[0] = sizes[1] = 0;
    for (size_t row = view->traces.begin; row < view->traces.end; row += AT_ONCE) {
        uint8_t labels[AT_ONCE];
        size_t count = lr_min(AT_ONCE, view->traces.end - row);
        LR_TRY(lr_source_read_bytes(view->set.plaintexts, (lr_range){row, row + count}, labels,
                                    error));
        for (size_t i = 0; i < count; i++) {
            sizes[1] += labels[i];
        }
        for (size_t i = 0; i < count && outliers; i++) {
            outliers[labels[i]] +=
                lr_row_is_outlier(view->screen->states[row - view->traces.begin + i]);
        }
    }
    sizes[0] = lr_range_length(view->traces) - sizes[1];
    return LR_OK;
}

/* Outliers that favour one group may be how the groups differ. */
static lr_status weigh_outliers(const lr_view *recorded, bool *uneven, lr_error *error)
{
    size_t sizes[2], outliers[2] = {0};
    LR_TRY(count_groups(recorded, sizes, outliers, error));
    double all = (double)(outliers[0] + outliers[1]);
    double share = (double)sizes[0] / (double)(sizes[0] + sizes[1]);
    *uneven = all > 1 && fabs((double)outliers[0] - share * all) >
                             LR_USUAL_THRESHOLD * sqrt(all * share * (1 - share));
    return LR_OK;
}

typedef struct {
    const lr_ttest_options *options;
    lr_sentence *left_out; /* the pairs that were over the budget, with a comma at the end */
} searched_test;

/* Candidates with the same smoothing have about as many samples, so one stands for all. The
 * distance is told in recorded samples. */
static void note_pairs_left_out(const lr_view *view, size_t distance, lr_sentence *left_out)
{
    size_t width = view->facts.options.smooth;
    lr_sentence part = {""};
    if (width > 1) {
        lr_sentence_append(&part, " apart after smooth %zu,", width);
    } else {
        lr_sentence_append(&part, " apart unsmoothed,");
    }
    if (!strstr(left_out->text, part.text)) {
        lr_sentence_append(left_out, "%s more than %zu%s",
                           *left_out->text ? " or" : "pairs of samples",
                           distance * lr_max(1, width / 4), part.text);
    }
}

/* The labels stand in for the plaintexts, and so are dropped with their traces. */
static lr_status test_candidate(const void *job, const lr_setup *setup, lr_views views,
                                const lr_resources *resources, void *out, lr_outcome *outcome,
                                lr_error *error)
{
    (void)setup;
    const searched_test *test = job;
    const lr_ttest_options *options = test->options;
    const lr_view *view = views.attacked;
    lr_ttest_result *result = out;
    const size_t *sizes = result->group_sizes;
    LR_TRY(count_groups(view, result->group_sizes, NULL, error));
    /* Outliers alone are far from normal, so they need as many as a higher order. */
    size_t smaller = sizes[1] < sizes[0];
    size_t fewest = options->order > 1 || view->facts.inliers ? HIGHER_ORDER_TRACES : 2;
    if (sizes[smaller] < fewest) {
        lr_error_set(&outcome->refusal,
                     "%s: group %zu has %zu trace%s, but order %u needs at least %zu",
                     view->set.plaintexts->name, smaller, sizes[smaller], lr_plural(sizes[smaller]),
                     options->order, fewest);
        return LR_OK;
    }
    LR_TRY(test_view(views, options, resources, result, &outcome->evidence, error));
    if (result->pairs.over_budget) {
        note_pairs_left_out(view, result->pairs.distance, test->left_out);
    }
    if (view->facts.wild.count) {
        LR_TRY(weigh_outliers(lr_view_recorded(view), &result->outliers_uneven, error));
    }
    outcome->strength = outcome->conclusive = lr_ttest_leaking_order(result) > 0;
    return LR_OK;
}

static void free_result(void *result)
{
    lr_ttest_result_free(result);
}

static lr_gate judge_gate(const lr_ttest_result *result)
{
    lr_gate gate = {"--fail-on-leak", .passed = true};
    lr_sentence warning = lr_ttest_verdict(result).warning;
    if (lr_ttest_leaking_order(result)) {
        lr_gate_fail(&gate, "%s", lr_ttest_finding(result).text);
        return gate;
    }
    if (*warning.text) {
        lr_gate_fail(&gate, "the test proves nothing: %s", warning.text);
    }
    if (*result->pairs_left_out.text) {
        lr_gate_fail(&gate, "not tested: %s; narrow the test with --samples or --pair-distance",
                     result->pairs_left_out.text);
    }
    if (result->smallest_effect > GREATEST_BLIND_EFFECT) {
        lr_gate_fail(&gate,
                     "too few traces: groups of %zu and %zu could hide a difference of %.3g "
                     "standard deviations of the noise, and the gate allows %g",
                     result->group_sizes[0], result->group_sizes[1], result->smallest_effect,
                     GREATEST_BLIND_EFFECT);
    }
    return gate;
}

static lr_status run(lr_selection selection, const lr_ttest_options *options,
                     const lr_resources *resources, lr_ttest_result *result, lr_error *error)
{
    if (options->order < 1 || options->order > LR_MAX_TTEST_ORDER ||
        !(options->threshold >= 0 && isfinite(options->threshold))) {
        return LR_FAIL(error, LR_BAD_ARGUMENT,
                       "a t-test needs an order from 1 to %d, and a finite threshold above 0",
                       LR_MAX_TTEST_ORDER);
    }
    if (options->signal.order != 1) {
        return LR_FAIL(error, LR_BAD_ARGUMENT, "a t-test takes samples, and not their products");
    }
    LR_TRY(lr_labels_check(selection.texts, selection.rows, error));
    if (options->signal.distinct_texts) {
        return LR_FAIL(error, LR_BAD_ARGUMENT, "--distinct-texts does not apply to a t-test");
    }
    /* The pairs come from matrix products, and not from the stage that multiplies samples. */
    lr_signal_options signal = options->signal;
    signal.pair_distance = options->order > 1 ? LR_AUTOMATIC : signal.pair_distance;
    lr_sentence left_out = {""};
    lr_search search = {.set = &(lr_set){.traces = selection.traces, .plaintexts = selection.texts},
                        .traces = selection.rows,
                        .samples = selection.samples,
                        .signal = signal,
                        .effort = options->search,
                        .keep_overlay = options->keep_overlay,
                        .gated = options->fail_on_leak,
                        .key_bits = INFINITY,
                        .setups = &(lr_setup){.order = 1},
                        .setup_count = 1,
                        .result_bytes = sizeof *result,
                        .run = test_candidate,
                        .free = free_result,
                        .job = &(searched_test){options, &left_out}};
    LR_TRY(lr_search_run(&search, resources, result, &result->search, NULL, error));
    if (*left_out.text) {
        lr_sentence_append(&result->pairs_left_out, "%.*s: over the budget of --search %s",
                           (int)strlen(left_out.text) - 1, left_out.text,
                           lr_search_effort_name(result->search.effort));
        lr_search_not_tried(&result->search, result->pairs_left_out.text);
    }
    result->search.found &= lr_ttest_leaking_order(result) > 0;
    for (size_t i = 0; i < result->search.tried_count; i++) {
        result->search.tried[i].order = options->order;
    }
    result->threshold_given = options->threshold > 0;
    lr_sentence_append(result->group_names, "%s", selection.texts->name);
    if (options->fail_on_leak) {
        result->gate = judge_gate(result);
    }
    return LR_OK;
}

lr_status lr_ttest(lr_source *traces, lr_source *groups, const lr_ttest_options *options,
                   const lr_resources *resources, lr_ttest_result *result, lr_error *error)
{
    lr_selection selection;
    LR_TRY(lr_select_block(traces, options->traces, options->samples, &selection, error));
    lr_labels transposed = lr_labels_of_row(groups);
    selection.texts = groups->rows == 1 ? &transposed.source : groups;
    if (selection.texts->rows != traces->rows || selection.texts->columns != 1) {
        return LR_FAIL(error, LR_BAD_INPUT,
                       "%s: is %zu x %zu, but must have one label for each of the %zu traces of %s",
                       groups->name, groups->rows, groups->columns, traces->rows, traces->name);
    }
    return run(selection, options, resources, result, error);
}

/* A part of `source` that leaves it open when closed. */
static lr_status borrow_group(lr_source *source, const lr_ttest_options *options, lr_source **part,
                              lr_error *error)
{
    lr_selection selection;
    LR_TRY(lr_select_block(source, options->traces, options->samples, &selection, error));
    if (lr_range_length(selection.rows) < 2) {
        return LR_FAIL(error, LR_BAD_INPUT,
                       "%s: has 1 trace in use, but a t-test needs at least 2 in each group",
                       source->name);
    }
    return lr_source_view(source, selection.rows, (lr_range){0, source->columns}, part, error);
}

lr_status lr_ttest_two_sets(lr_source *first, lr_source *second, const lr_ttest_options *options,
                            const lr_resources *resources, lr_ttest_result *result, lr_error *error)
{
    lr_source *parts[2], *both;
    LR_TRY(borrow_group(first, options, &parts[0], error));
    size_t boundary = parts[0]->rows;
    lr_status status = borrow_group(second, options, &parts[1], error);
    if (status != LR_OK) {
        lr_source_close(parts[0]);
        return status;
    }
    lr_error name;
    lr_error_set(&name, "%s followed by %s", first->name, second->name);
    LR_TRY(lr_source_join(parts, 2, name.message, &both, error));
    lr_labels labels = lr_labels_split(both, boundary);
    lr_selection selection;
    status = lr_select_block(both, (lr_range){0, LR_TO_END}, options->samples, &selection, error);
    if (status == LR_OK) {
        selection.texts = &labels.source;
        status = run(selection, options, resources, result, error);
    }
    for (size_t i = 0; i < 2 && status == LR_OK; i++) {
        result->group_names[i] = (lr_sentence){""};
        lr_sentence_append(&result->group_names[i], "%s", (i ? second : first)->name);
    }
    lr_source_close(both);
    return status;
}

void lr_ttest_result_free(lr_ttest_result *result)
{
    if (result) {
        lr_search_log_free(&result->search);
        free(result->mean);
        free(result->pairs.map);
        *result = (lr_ttest_result){0};
    }
}
