#include "base/error.h"
#include "base/join.h"
#include "base/memory.h"
#include "base/sizes.h"
#include "evaluate/scan.h"
#include "stats/moments.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define USUAL_THRESHOLD 4.5
#define FALSE_ALARMS 1e-3

lr_ttest_options lr_ttest_defaults(void)
{
    return (lr_ttest_options){.traces = {0, LR_TO_END}, .samples = {0, LR_TO_END}, .order = 1};
}

/* Bonferroni's bound for a normal variable, then Wallace's approximation of Student's quantile. */
static double automatic_threshold(size_t tests, const size_t sizes[2])
{
    double low = 0, high = 10;
    for (int step = 0; step < 50; step++) {
        double middle = (low + high) / 2;
        *(erfc(middle / M_SQRT2) * (double)tests > FALSE_ALARMS ? &low : &high) = middle;
    }
    double a = (double)sizes[0], b = (double)sizes[1];
    double freedom = pow(1 / a + 1 / b, 2) / (1 / (a * a * (a - 1)) + 1 / (b * b * (b - 1)));
    double z = high * (8 * freedom + 3) / (8 * freedom + 1);
    return fmax(USUAL_THRESHOLD, fmin(sqrt(freedom * expm1(z * z / freedom)), 1e6));
}

typedef struct {
    lr_ttest_result *result;
    const char *groups_name;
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
    for (unsigned order = 1; order <= result->order; order++) {
        lr_status status =
            lr_moments_t(moments, order, mean + order * lr_range_length(result->samples), error);
        if (status != LR_OK) {
            lr_error_prefix(error, "%s", job->groups_name);
            return status;
        }
    }
    for (size_t i = 0; i < moments->samples; i++) {
        mean[i] = lr_moments_mean(moments, i);
    }
    return LR_OK;
}

static lr_ttest_order judge_order(const lr_ttest_result *result, unsigned order)
{
    size_t samples = lr_range_length(result->samples);
    lr_ttest_order found = {.t = result->mean + order * samples, .sample = result->samples.begin};
    for (size_t i = 0; i < samples; i++) {
        found.leaking_samples += fabs(found.t[i]) > result->threshold;
        if (fabs(found.t[i]) > found.max_abs_t) {
            found.max_abs_t = fabs(found.t[i]);
            found.sample = result->samples.begin + i;
        }
    }
    return found;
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
    size_t samples = lr_range_length(selection.samples), traces = lr_range_length(selection.rows);
    *result = (lr_ttest_result){.samples = selection.samples, .order = options->order};
    lr_resources rest;
    LR_TRY(lr_scan_reserve(selection.traces, samples, 1 + options->order, resources, &result->mean,
                           &rest, error));
    testing job = {result, selection.texts->name};
    lr_scan scan = {.selection = selection,
                    .stops = &traces,
                    .stop_count = 1,
                    .state_bytes = lr_moments_bytes_per_sample(options->order),
                    .create = create,
                    .collect = collect,
                    .job = &job};
    lr_status status = lr_scan_run(&scan, &rest, error);
    if (status != LR_OK) {
        lr_ttest_result_free(result);
        return status;
    }
    result->threshold = options->threshold > 0
                            ? options->threshold
                            : automatic_threshold(samples * options->order, result->group_sizes);
    for (unsigned order = 1; order <= options->order; order++) {
        result->orders[order - 1] = judge_order(result, order);
    }
    return LR_OK;
}

/* A column of labels: those of a row, or else 0 before `boundary` and 1 from there on. */
typedef struct {
    lr_source source;
    lr_source *row;
    size_t boundary;
} label_column;

static lr_status read_labels(lr_source *source, lr_range rows, lr_range columns, void *out,
                             lr_error *error)
{
    const label_column *self = (const label_column *)source;
    if (self->row) {
        return self->row->read(self->row, columns, rows, out, error);
    }
    for (size_t row = rows.begin; row < rows.end; row++) {
        ((uint8_t *)out)[row - rows.begin] = row >= self->boundary;
    }
    return LR_OK;
}

lr_status lr_ttest(lr_source *traces, lr_source *groups, const lr_ttest_options *options,
                   const lr_resources *resources, lr_ttest_result *result, lr_error *error)
{
    lr_selection selection;
    LR_TRY(lr_select_block(traces, options->traces, options->samples, &selection, error));
    label_column turned = {{.name = groups->name,
                            .type = groups->type,
                            .rows = groups->columns,
                            .columns = 1,
                            .read = read_labels},
                           groups,
                           0};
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
    label_column labels = {
        {.name = both->name, .type = LR_U8, .rows = both->rows, .columns = 1, .read = read_labels},
        NULL,
        boundary};
    lr_selection selection;
    status = lr_select_block(both, (lr_range){0, LR_TO_END}, options->samples, &selection, error);
    if (status == LR_OK) {
        selection.texts = &labels.source;
        status = run(selection, options, resources, result, error);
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
