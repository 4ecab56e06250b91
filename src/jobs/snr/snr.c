#include <leakrank/verdict.h>

#include "base/error.h"
#include "base/sizes.h"
#include "io/notes.h"
#include "jobs/cross_check.h"
#include "jobs/detect.h"
#include "jobs/labels.h"
#include "jobs/large.h"
#include "jobs/search.h"
#include "jobs/snr/pairs.h"
#include "jobs/snr/peaks.h"
#include "jobs/snr/rivals.h"
#include "stats/chance.h"
#include "stats/scan.h"
#include "stats/snr.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    const lr_snr_options *options;
    const lr_source *labels; /* NULL unless the user gave the classes */
} searched_snr;

typedef struct {
    const lr_target *target;
    const lr_key *key;
    lr_levels levels;
    size_t smallest_classes[LR_MAX_SUBKEYS]; /* of those that have a trace */
    size_t tests;                            /* that the ceilings allow for */
    lr_snr_result *result;
} measuring;

static lr_status create(void *shared, lr_matrix pilot, lr_accumulator **accumulators,
                        lr_error *error)
{
    return lr_sums_create(((measuring *)shared)->levels.classes, pilot.type, pilot.columns, 0,
                          accumulators, error);
}

static lr_status collect(void *shared, size_t stop, lr_accumulator *const *accumulators,
                         const lr_resources *resources, lr_error *error)
{
    (void)stop;
    measuring *job = shared;
    lr_snr_result *result = job->result;
    const lr_accumulator *sums = *accumulators;
    for (size_t subkey = 0; subkey < result->subkey_count; subkey++) {
        result->subkeys[subkey].classes = 0;
        job->smallest_classes[subkey] = result->traces;
        for (size_t c = 0; c < sums->grouping.classes; c++) {
            size_t size = sums->class_sizes[subkey * sums->grouping.classes + c];
            if (size) {
                result->subkeys[subkey].classes++;
                job->smallest_classes[subkey] = lr_min(job->smallest_classes[subkey], size);
            }
        }
    }
    size_t first = sums->first_sample - result->samples.begin;
    return lr_sums_snr(sums, resources, lr_snr_row(result, 1) + first,
                       lr_range_length(result->samples), result->mean + first,
                       lr_snr_row(result, 1 + result->subkey_count) + first, error);
}

static lr_status summarise(const measuring *job, const lr_view *view, lr_error *error)
{
    lr_snr_result *result = job->result;
    for (size_t i = 0; i < result->subkey_count; i++) {
        lr_subkey_snr *subkey = &result->subkeys[i];
        subkey->index = job->target->indices[i];
        if (subkey->classes == result->traces) {
            return LR_FAIL(
                error, LR_BAD_INPUT,
                "%s: too few traces: no two share a class of %s %zu, so the noise is unknown",
                view->set.traces->name, lr_snr_noun(result), subkey->index);
        }
        if (subkey->classes == 1) { /* anything else is rounding */
            memset(lr_snr_row(result, 1 + i), 0, lr_range_length(result->samples) * sizeof(double));
        }
        subkey->snr = lr_snr_row(result, 1 + i);
        subkey->chance = (double)(subkey->classes - 1) / (double)(result->traces - subkey->classes);
        subkey->ceiling =
            subkey->chance *
            lr_chance_f(subkey->classes - 1, result->traces - subkey->classes, job->tests);
        lr_snr_find_peaks(view, subkey);
    }
    return LR_OK;
}

lr_snr_options lr_snr_defaults(void)
{
    return (lr_snr_options){
        .traces = {0, LR_TO_END}, .samples = {0, LR_TO_END}, .signal = lr_signal_defaults()};
}

static lr_status measure_view(measuring *job, const lr_view *view, lr_selection selection,
                              const lr_resources *resources, lr_error *error)
{
    lr_snr_result *result = job->result;
    size_t subkeys = result->subkey_count = job->target->info.subkeys;
    result->traces = lr_range_length(selection.rows);
    result->samples = selection.samples;
    result->signal = view->facts;
    size_t samples = lr_range_length(selection.samples);
    lr_resources rest;
    LR_TRY(lr_scan_reserve(selection.traces, samples, 2 + subkeys, resources, &result->mean, &rest,
                           error));
    lr_scan scan = {.selection = selection,
                    .stops = &result->traces,
                    .stop_count = 1,
                    .state_bytes = lr_sums_bytes_per_sample(job->levels.classes, 0),
                    .create = create,
                    .collect = collect,
                    .job = job,
                    .results = {{result->subkeys, sizeof result->subkeys},
                                {job->smallest_classes, sizeof job->smallest_classes},
                                {result->mean, (2 + subkeys) * samples * sizeof(double)}}};
    return lr_scan_run(&scan, &rest, error);
}

/* From the view's columns to the recorded samples. */
static lr_status locate_in_recorded(const lr_view *view, const lr_resources *resources,
                                    lr_snr_result *result, lr_error *error)
{
    const lr_view *samples = view->facts.pairs ? view->inner : view;
    for (lr_subkey_snr *subkey = result->subkeys; subkey < result->subkeys + result->subkey_count;
         subkey++) {
        for (size_t peak = 0; peak < subkey->peak_count; peak++) {
            size_t column = subkey->peaks[peak];
            lr_sample_pair pair = {column, column};
            if (view->facts.pairs) {
                pair = view->locate(view->state, column);
                subkey->pair_ratios[peak] = subkey->snr[column];
            }
            subkey->peaks[peak] = lr_nearest_recorded(samples, pair.first);
            subkey->second_samples[peak] = lr_nearest_recorded(samples, pair.second);
        }
    }
    LR_TRY(view->facts.pairs ? lr_fold_pairs(view, resources, result, error) : LR_OK);
    result->samples = lr_view_recorded(view)->samples;
    return lr_spread_series(samples, 1 + result->subkey_count, resources, &result->mean, error);
}

static lr_status measure(measuring *job, const searched_snr *asked, lr_views views,
                         const lr_resources *resources, lr_outcome *outcome, lr_error *error)
{
    lr_snr_result *result = job->result;
    const lr_view *view = views.attacked;
    lr_selection selection;
    lr_true_key key;
    if (asked->labels) {
        lr_levels_take_labels(&job->levels, job->target, view, &selection);
        lr_sentence_append(&result->labels, "%s", asked->labels->name);
    } else {
        LR_TRY(
            lr_levels_predict(&job->levels, job->target, job->key, view, &key, &selection, error));
    }
    LR_TRY(measure_view(job, view, selection, resources, error));
    size_t tests = lr_range_length(view->samples) * result->subkey_count, leaking = 0;
    job->tests = lr_tests_counted(views, tests);
    if (summarise(job, view, &outcome->refusal)) {
        return LR_OK;
    }
    const lr_measured_snr measured = {result, &job->levels, job->smallest_classes, job->tests};
    LR_TRY(lr_snr_confirm_peaks(&measured, view, resources, error));
    LR_TRY(locate_in_recorded(view, resources, result, error));
    for (size_t i = 0; i < result->subkey_count; i++) {
        lr_subkey_snr *subkey = &result->subkeys[i];
        subkey->snr = lr_snr_row(result, 1 + i);
        double f = subkey->unconfirmed[0] ? 0 : lr_snr_at_peak(result, subkey, 0) / subkey->chance;
        outcome->evidence =
            fmax(outcome->evidence,
                 lr_f_evidence(subkey->classes - 1, result->traces - subkey->classes, f, tests));
        leaking += lr_snr_stands_out(result, subkey, 0);
    }
    outcome->strength = (double)leaking;
    outcome->conclusive = leaking == result->subkey_count;
    return LR_OK;
}

static lr_status run(const void *searched, const lr_setup *setup, lr_views views,
                     const lr_resources *resources, void *out, lr_outcome *outcome, lr_error *error)
{
    const searched_snr *asked = searched;
    measuring job = {setup->target, &asked->options->key, .result = out};
    lr_status status = measure(&job, asked, views, resources, outcome, error);
    free(job.levels.wide_levels);
    return status;
}

static lr_status survey(const void *searched, const lr_look *look, lr_prospect *prospects,
                        lr_error *error)
{
    return lr_snr_survey(&((const searched_snr *)searched)->options->key, look, prospects, error);
}

static void free_result(void *result)
{
    lr_snr_result_free(result);
}

double lr_snr_at_peak(const lr_snr_result *result, const lr_subkey_snr *subkey, size_t peak)
{
    return result->signal.pairs ? subkey->pair_ratios[peak]
                                : subkey->snr[subkey->peaks[peak] - result->samples.begin];
}

bool lr_snr_stands_out(const lr_snr_result *result, const lr_subkey_snr *subkey, size_t peak)
{
    return lr_snr_at_peak(result, subkey, peak) > subkey->ceiling && !subkey->unconfirmed[peak];
}

/* Makes a target of the set's groups. Texts and keys stay only for a stage that is asked to use
 * them, so that faults in them cannot stop the job. */
static lr_status use_labels(lr_set *set, const lr_snr_options *options, lr_selection *selection,
                            lr_target *target, lr_error *error)
{
    size_t classes;
    if (!set->groups) {
        return LR_FAIL(error, LR_BAD_ARGUMENT, "the ratio needs a target, or labels");
    }
    LR_TRY(lr_select_block(set->traces, options->traces, options->samples, selection, error));
    LR_TRY(lr_classes_check(set->groups, set->traces, selection->rows, &classes, error));
    lr_target_for_labels(set->groups->columns, lr_max(classes, 2), target);
    if (!options->signal.distinct_texts) {
        *set = (lr_set){.traces = set->traces, .groups = set->groups};
    }
    return LR_OK;
}

static void note_limits(lr_snr_result *result)
{
    const lr_signal_facts *facts = &result->signal;
    for (size_t i = 0; i < result->subkey_count && *result->labels.text; i++) {
        if (result->subkeys[i].classes == 1) {
            lr_notes_add(&result->notes, true,
                         "%.300s: column %zu has one value throughout, so it can show no leak",
                         result->labels.text, i);
        }
    }
    /* All pairs of d + 1 samples are (d + 1)(d + 2) / 2. */
    size_t distance = facts->options.pair_distance;
    if (facts->pairs && facts->pairs > (distance + 1) * (distance + 2) / 2) {
        lr_sentence line = {""};
        lr_sentence_append(&line, "pairs of samples more than %zu apart: beyond --pair-distance",
                           distance);
        lr_search_not_tried(&result->search, line.text);
    }
}

/* `target` is NULL for labels. */
static lr_status search_snr(const lr_set *set, const lr_target *target,
                            const lr_snr_options *options, const lr_resources *resources,
                            lr_setups *setups, lr_snr_result *result, lr_error *error)
{
    lr_selection selection;
    lr_set used = *set;
    lr_target labels;
    LR_TRY(target ? LR_OK : use_labels(&used, options, &selection, &labels, error));
    LR_TRY(lr_snr_setups(set, target ? target : &labels, options, setups, error));
    const lr_target *first = setups->items->target;
    LR_TRY(target ? lr_select(set, first, options->traces, options->samples, &selection, error)
                  : LR_OK);
    lr_search search = {.set = &used,
                        .traces = selection.rows,
                        .samples = selection.samples,
                        .signal = options->signal,
                        .effort = options->search,
                        .keep_overlay = options->keep_overlay,
                        .key_bits = INFINITY,
                        .setups = setups->items,
                        .setup_count = setups->count,
                        .result_bytes = sizeof *result,
                        .run = run,
                        .survey = setups->count > 1 ? survey : NULL,
                        .free = free_result,
                        .job = &(searched_snr){options, target ? NULL : set->groups}};
    const lr_setup *chosen;
    LR_TRY(lr_search_run(&search, resources, result, &result->search, &chosen, error));
    /* The ceilings have counted the candidates already. */
    size_t leaking = 0;
    for (size_t i = 0; i < result->subkey_count; i++) {
        leaking += lr_snr_stands_out(result, &result->subkeys[i], 0);
    }
    result->search.found = leaking > 0;
    result->target = lr_target_facts_of(chosen->target);
    if (target) {
        lr_note_cross_check(set, first, &options->key, selection.rows, &result->notes);
    }
    note_limits(result);
    lr_snr_note_survey(result);
    if (leaking < result->subkey_count && options->search != LR_SEARCH_OFF) {
        lr_setups_note_missing_texts(setups, set, &result->search);
        if (chosen->order != 2) {
            lr_search_not_tried(&result->search,
                                "the second order, for a masked device: it needs --order 2");
        }
    }
    return LR_OK;
}

lr_status lr_snr(const lr_set *set, const lr_target *target, const lr_snr_options *options,
                 const lr_resources *resources, lr_snr_result *result, lr_error *error)
{
    *result = (lr_snr_result){0};
    lr_paired_set paired;
    lr_setups setups = {0};
    lr_status status = search_snr(lr_pair_numbers(set, target, &paired), target, options, resources,
                                  &setups, result, error);
    lr_setups_free(&setups);
    return status;
}

void lr_snr_result_free(lr_snr_result *result)
{
    if (result) {
        lr_search_log_free(&result->search);
        free(result->mean);
        *result = (lr_snr_result){0};
    }
}
