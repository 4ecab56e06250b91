#include <leakrank/verdict.h>

#include "base/error.h"
#include "base/join.h"
#include "base/sizes.h"
#include "base/team.h"
#include "jobs/labels.h"
#include "jobs/preprocessed.h"
#include "jobs/variances.h"
#include "stages/signal.h"
#include "stats/chance.h"
#include "stats/moments.h"
#include "stats/scan.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* With fewer, the squares of a group's noise are too often alike, which gives any t. */
enum { HIGHER_ORDER_TRACES = 10 };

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
    unsigned order;
    double threshold;
    double *variances; /* of each sample */
} testing;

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
    double *mean = result->mean + (moments->first_sample - result->samples.begin);
    memcpy(result->group_sizes, moments->class_sizes, sizeof result->group_sizes);
    size_t smaller = result->group_sizes[1] < result->group_sizes[0];
    if (result->order > 1 && result->group_sizes[smaller] < HIGHER_ORDER_TRACES) {
        return LR_FAIL(
            error, LR_BAD_INPUT, "%s: group %zu has %zu trace%s, but order %u needs at least %d",
            job->groups_name, smaller, result->group_sizes[smaller],
            result->group_sizes[smaller] == 1 ? "" : "s", result->order, HIGHER_ORDER_TRACES);
    }
    for (unsigned order = 1; order <= result->order; order++) {
        lr_status status =
            lr_moments_t(moments, order, mean + order * lr_range_length(result->samples), error);
        if (status != LR_OK) {
            lr_error_prefix(error, "%s", job->groups_name);
            return status;
        }
    }
    lr_moments_describe(moments, mean, job->variances + (mean - result->mean));
    return LR_OK;
}

static lr_ttest_order judge_order(const lr_ttest_result *result, unsigned order, double threshold)
{
    size_t samples = lr_range_length(result->samples);
    if (threshold == 0) {
        threshold = fmax(LR_USUAL_THRESHOLD,
                         lr_chance_t(order, result->group_sizes, samples * result->order));
    }
    lr_ttest_order found = {.t = result->mean + order * samples,
                            .threshold = threshold,
                            .sample = result->samples.begin};
    for (size_t i = 0; i < samples; i++) {
        found.leaking_samples += fabs(found.t[i]) > threshold;
        if (fabs(found.t[i]) > found.max_abs_t) {
            found.max_abs_t = fabs(found.t[i]);
            found.sample = result->samples.begin + i;
        }
    }
    return found;
}

unsigned lr_ttest_leaking_order(const lr_ttest_result *result)
{
    for (unsigned order = 1; order <= result->order; order++) {
        if (result->orders[order - 1].leaking_samples) {
            return order;
        }
    }
    return 0;
}

/* The labels stand in for the plaintexts, and so are dropped with their traces. */
static lr_status test_view(testing *job, const lr_signal_view *view, const lr_resources *resources,
                           lr_error *error)
{
    lr_ttest_result *result = job->result;
    *result = (lr_ttest_result){.samples = view->samples, .order = job->order};
    size_t traces = lr_range_length(view->traces);
    lr_resources rest;
    LR_TRY(lr_scan_reserve(view->set.traces, lr_range_length(view->samples), 1 + job->order,
                           resources, &result->mean, &rest, error));
    LR_TRY(lr_scan_reserve(view->set.traces, lr_range_length(view->samples), 1, &rest,
                           &job->variances, &rest, error));
    lr_scan scan = {
        .selection = {view->set.traces, view->set.plaintexts, view->traces, view->samples},
        .stops = &traces,
        .stop_count = 1,
        .state_bytes = lr_moments_bytes_per_sample(job->order),
        .create = create,
        .collect = collect,
        .job = job};
    LR_TRY(lr_scan_run(&scan, &rest, error));
    LR_TRY(lr_team_unite(resources, result->group_sizes, sizeof result->group_sizes, error));
    LR_TRY(lr_team_unite(resources, result->mean,
                         (1 + job->order) * lr_range_length(view->samples) * sizeof(double),
                         error));
    LR_TRY(lr_pool_variances(resources, job->variances, lr_range_length(view->samples), error));
    for (unsigned order = 1; order <= job->order; order++) {
        result->orders[order - 1] = judge_order(result, order, job->threshold);
    }
    result->threshold = result->orders[job->order - 1].threshold;
    return LR_OK;
}

static void clear(testing *job)
{
    lr_ttest_result_free(job->result);
    free(job->variances);
    job->variances = NULL;
}

/* Where the groups differ more in how often they stray than in their means, the `first` test's t
 * stands, unless the means differ by more than the converter's step could make them. Returns
 * whether such a sample still leaks. */
static bool discount_spreads(const testing *job, const lr_core *cores, const double *straying,
                             const double *first)
{
    lr_ttest_result *result = job->result;
    size_t samples = lr_range_length(result->samples);
    double *t = result->mean + samples;
    double share = 1 / (double)result->group_sizes[0] + 1 / (double)result->group_sizes[1];
    bool in_doubt = false;
    for (size_t i = 0; i < samples; i++) {
        if (fabs(straying[i]) > fmax(LR_USUAL_THRESHOLD, fabs(t[i]))) {
            double rounding = cores[i].step / 2 / sqrt(job->variances[i] * share);
            bool leaks = fabs(t[i]) > result->orders[0].threshold + rounding;
            t[i] = leaks ? t[i] : first[i];
            in_doubt |= leaks;
        }
    }
    result->orders[0] = judge_order(result, 1, job->threshold);
    return in_doubt;
}

/* A group of greater spread strays more often, and replacing its strays moves its mean by as much
 * as the core is off centre. Each round leaves at most about a third of that. */
static lr_status allow_for_spreads(testing *job, const lr_signal *signal,
                                   const lr_ttest_result *first, const lr_resources *resources,
                                   lr_error *error)
{
    enum { MOST_ROUNDS = 6 };
    lr_strays marks = lr_signal_strays(signal);
    marks.gives_marks = true;
    lr_signal_view view = *lr_signal_get(signal);
    view.set.traces = &marks.source;
    lr_ttest_result straying = {0};
    testing of_marks = {&straying, job->groups_name, .order = 1};
    lr_status status = test_view(&of_marks, &view, resources, error);
    for (unsigned round = 0;
         status == LR_OK &&
         discount_spreads(job, marks.cores, straying.orders[0].t, first->orders[0].t) &&
         round < MOST_ROUNDS;
         round++) {
        lr_strays_centre(&marks, job->result->mean, straying.mean);
        clear(job);
        status = test_view(job, lr_signal_get(signal), resources, error);
    }
    clear(&of_marks);
    return status;
}

static lr_status smaller_group(const lr_signal_view *view, size_t *size, lr_error *error)
{
    enum { AT_ONCE = 4096 };
    size_t ones = 0;
    for (size_t row = view->traces.begin; row < view->traces.end; row += AT_ONCE) {
        uint8_t labels[AT_ONCE];
        lr_range part = {row, lr_min(row + AT_ONCE, view->traces.end)};
        LR_TRY(lr_source_read_bytes(view->set.plaintexts, part, labels, error));
        for (size_t i = 0; i < lr_range_length(part); i++) {
            ones += labels[i];
        }
    }
    *size = lr_min(ones, lr_range_length(view->traces) - ones);
    return LR_OK;
}

static lr_status test_attempt(void *shared, lr_attempt *attempt, const void *best,
                              const lr_resources *resources, void *result, lr_error *error)
{
    testing job = *(const testing *)shared;
    job.result = result;
    const lr_signal_view *view = lr_signal_get(attempt->signal);
    size_t fewest = SIZE_MAX;
    LR_TRY(view->facts.options.only_wild ? smaller_group(view, &fewest, error) : LR_OK);
    if (fewest < HIGHER_ORDER_TRACES) {
        return LR_OK;
    }
    lr_status status = test_view(&job, view, resources, error);
    if (status == LR_OK && view->facts.swollen.count && job.result->orders[0].leaking_samples) {
        status = allow_for_spreads(&job, attempt->signal, best, resources, error);
    }
    attempt->variances = job.variances;
    return status;
}

static void free_result(void *result)
{
    lr_ttest_result_free(result);
}

static bool leaks(const void *result)
{
    return lr_ttest_leaking_order(result) > 0;
}

/* Faults alone hardly show as a leak, since they swell the variance as they move the mean. */
static bool alone_leaks(const void *one, const void *other)
{
    return leaks(one) && !leaks(other);
}

static lr_status run(lr_selection selection, const lr_ttest_options *options,
                     const lr_resources *resources, lr_ttest_result *result, lr_error *error)
{
    static const lr_job_kind kind = {
        sizeof *result, offsetof(lr_ttest_result, signal), 0, test_attempt, free_result,
        leaks,          .leaks_more = alone_leaks};
    if (options->order < 1 || options->order > LR_MAX_TTEST_ORDER ||
        !(options->threshold >= 0 && isfinite(options->threshold))) {
        return LR_FAIL(error, LR_BAD_ARGUMENT,
                       "a t-test needs an order from 1 to %d, and a finite threshold above 0",
                       LR_MAX_TTEST_ORDER);
    }
    LR_TRY(lr_labels_check(selection.texts, selection.rows, error));
    LR_TRY(lr_refuse_products(&options->signal, error));
    lr_set set = {
        .traces = selection.traces, .plaintexts = selection.texts, .groups = selection.texts};
    testing job = {NULL, selection.texts->name, options->order, .threshold = options->threshold};
    lr_preprocessed_job whole = {
        &kind, &job, &set, NULL, selection.rows, selection.samples, .options = options->signal};
    whole.options.by_groups = true;
    LR_TRY(lr_run_preprocessed(&whole, resources, result, error));
    result->threshold_given = options->threshold > 0;
    lr_sentence_append(result->group_names, "%s", selection.texts->name);
    if (options->fail_on_leak) {
        lr_sentence fault = lr_ttest_leaking_order(result) ? lr_ttest_finding(result)
                            : *lr_ttest_verdict(result).warning.text
                                ? (lr_sentence){"the test proves nothing, as its warning says"}
                                : (lr_sentence){""};
        result->gate = (lr_gate){"--fail-on-leak", !*fault.text, *fault.text != 0, {fault}};
    }
    return LR_OK;
}

lr_status lr_ttest(lr_source *traces, lr_source *groups, const lr_ttest_options *options,
                   const lr_resources *resources, lr_ttest_result *result, lr_error *error)
{
    lr_selection selection;
    LR_TRY(lr_select_block(traces, options->traces, options->samples, &selection, error));
    lr_labels turned = lr_labels_of_row(groups);
    selection.texts = groups->rows == 1 ? &turned.source : groups;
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
        free(result->mean);
        *result = (lr_ttest_result){0};
    }
}
