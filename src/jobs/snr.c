#include <leakrank/verdict.h>

#include "base/error.h"
#include "base/matrix.h"
#include "base/memory.h"
#include "base/sizes.h"
#include "base/team.h"
#include "io/notes.h"
#include "jobs/cross_check.h"
#include "jobs/detect.h"
#include "jobs/labels.h"
#include "jobs/large.h"
#include "jobs/search.h"
#include "jobs/snr_pairs.h"
#include "stats/chance.h"
#include "stats/scan.h"
#include "stats/snr.h"
#include "stats/tails.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { ROWS_AT_ONCE = 1024 };

/* Each trace's level of predicted leakage, for each subkey, under its own key. */
typedef struct {
    lr_source source;
    const lr_target *target;
    lr_source *texts;
    lr_source *keys; /* NULL if all traces have `subkeys` */
    const size_t *subkeys;
    uint8_t plain_levels[LR_MAX_KEY_BYTES][LR_MAX_INPUTS]; /* under those, by input */
    lr_label *wide_levels; /* the same, where the table's own levels are too few; or NULL */
} level_source;

static uint8_t level_of(const lr_target *target, size_t subkey, size_t guess, lr_label label)
{
    return target->info.value_bits
               ? target->level_of_value[lr_target_value(target, subkey, label, guess)]
               : lr_target_levels(target, subkey, label)[guess];
}

static lr_status read_subkeys(const level_source *self, lr_range rows,
                              uint8_t (*subkeys)[LR_MAX_KEY_BYTES], lr_error *error)
{
    uint8_t keys[ROWS_AT_ONCE * LR_MAX_KEY_BYTES];
    lr_key key = {.size = self->keys->columns};
    LR_TRY(lr_source_read_bytes(self->keys, rows, keys, error));
    for (size_t row = 0; row < lr_range_length(rows); row++) {
        size_t own[LR_MAX_SUBKEYS];
        memcpy(key.bytes, keys + row * key.size, key.size);
        lr_status status = lr_target_subkeys(self->target, &key, own, error);
        if (status != LR_OK) {
            lr_error_prefix(error, "%s: row %zu", self->keys->name, rows.begin + row);
            return status;
        }
        for (size_t subkey = 0; subkey < self->source.columns; subkey++) {
            subkeys[row][subkey] = (uint8_t)own[subkey];
        }
    }
    return LR_OK;
}

static lr_status read_some_levels(const level_source *self, lr_range rows, uint8_t *levels,
                                  lr_error *error)
{
    const lr_target *target = self->target;
    uint8_t bytes[ROWS_AT_ONCE * LR_MAX_KEY_BYTES], subkeys[ROWS_AT_ONCE][LR_MAX_KEY_BYTES] = {0};
    LR_TRY(lr_source_read_bytes(self->texts, rows, bytes, error));
    lr_matrix texts = lr_matrix_dense(bytes, LR_U8, lr_range_length(rows), self->texts->columns);
    lr_status status = lr_target_check_texts(target, texts, rows.begin, error);
    if (status != LR_OK) {
        lr_error_prefix(error, "%s", self->texts->name);
        return status;
    }
    if (self->keys) {
        LR_TRY(read_subkeys(self, rows, subkeys, error));
    }
    for (size_t subkey = 0, width = self->source.columns; subkey < width; subkey++) {
        lr_label labels[ROWS_AT_ONCE];
        lr_target_read_labels(target, subkey, texts, labels);
        if (self->keys || lr_target_is_distance(target)) {
            for (size_t row = 0; row < texts.rows; row++) {
                size_t guess = self->keys ? subkeys[row][subkey] : self->subkeys[subkey];
                levels[row * width + subkey] = level_of(target, subkey, guess, labels[row]);
            }
            continue;
        }
        const uint8_t *level_of_part = self->plain_levels[subkey];
#pragma GCC unroll 8
        for (size_t row = 0; row < texts.rows; row++) {
            levels[row * width + subkey] = level_of_part[labels[row]];
        }
    }
    return LR_OK;
}

/* A large table's pairs of bytes are checked as they are read. */
static lr_status read_large_levels(const level_source *self, lr_range rows, uint8_t *levels,
                                   lr_error *error)
{
    const lr_target *target = self->target;
    uint8_t texts[ROWS_AT_ONCE * LR_MAX_KEY_BYTES], keys[sizeof texts];
    size_t width = target->info.text_bytes;
    for (size_t row = rows.begin, step = sizeof texts / width; row < rows.end; row += step) {
        lr_range part = {row, lr_min(row + step, rows.end)};
        LR_TRY(lr_source_read_bytes(self->texts, part, texts, error));
        LR_TRY(self->keys ? lr_source_read_bytes(self->keys, part, keys, error) : LR_OK);
        for (size_t at = 0; at < lr_range_length(part) * width; at += width) {
            for (size_t subkey = 0; subkey < target->info.subkeys; subkey++) {
                size_t column = target->indices[subkey];
                size_t guess = self->keys ? lr_number_at(keys + at, column) : self->subkeys[subkey];
                lr_label text = (lr_label)lr_number_at(texts + at, column);
                unsigned level = self->wide_levels
                                     ? self->wide_levels[subkey * target->inputs + text]
                                     : level_of(target, subkey, guess, text);
                *levels++ = (uint8_t)level;
                if (self->source.columns > target->info.subkeys) {
                    *levels++ = (uint8_t)(level >> 8);
                }
            }
        }
    }
    return LR_OK;
}

/* Where each text has a level of its own, the texts make the same classes, and no level is needed.
 */
static bool levels_are_texts(const level_source *self)
{
    bool distinct = !lr_target_is_distance(self->target);
    for (size_t subkey = 0; subkey < self->source.columns; subkey++) {
        bool seen[LR_MAX_VALUES] = {false};
        for (size_t part = 0; part < self->target->inputs; part++) {
            distinct &= !seen[self->plain_levels[subkey][part]];
            seen[self->plain_levels[subkey][part]] = true;
        }
    }
    return distinct;
}

/* A scan asks for whole rows. */
static lr_status read_levels(lr_source *source, lr_range rows, lr_range columns, void *out,
                             lr_error *error)
{
    (void)columns;
    if (((const level_source *)source)->target->info.is_large) {
        return read_large_levels((const level_source *)source, rows, out, error);
    }
    for (size_t row = rows.begin; row < rows.end; row += ROWS_AT_ONCE) {
        LR_TRY(read_some_levels((const level_source *)source,
                                (lr_range){row, lr_min(row + ROWS_AT_ONCE, rows.end)},
                                (uint8_t *)out + (row - rows.begin) * source->columns, error));
    }
    return LR_OK;
}

static lr_status read_given_levels(lr_source *source, lr_range rows, lr_range columns, void *out,
                                   lr_error *error)
{
    (void)columns;
    return lr_source_read_bytes(((const level_source *)source)->texts, rows, out, error);
}

typedef struct {
    const lr_snr_options *options;
    const lr_source *labels; /* NULL unless the user gave the classes */
} searched_snr;

typedef struct {
    const lr_target *target;
    const lr_key *key;
    lr_target labels;
    const lr_target *classes; /* the labels, or else the target itself */
    level_source levels;
    size_t smallest_classes[LR_MAX_SUBKEYS]; /* of those that have a trace */
    size_t tests;                            /* that the ceilings allow for */
    lr_snr_result *result;
} measuring;

/* The result's rows are the mean, each subkey's ratios, and the deviation. */
static double *row_of(const lr_snr_result *result, size_t row)
{
    return result->mean + row * lr_range_length(result->samples);
}

static lr_status create(void *shared, lr_matrix pilot, lr_accumulator **accumulators,
                        lr_error *error)
{
    return lr_sums_create(((measuring *)shared)->classes, pilot.type, pilot.columns, 0,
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
    return lr_sums_snr(sums, resources, row_of(result, 1) + first, lr_range_length(result->samples),
                       result->mean + first, row_of(result, 1 + result->subkey_count) + first,
                       error);
}

/* The column with the highest ratio among those of one sample, which start at `*next`. Products
 * have several. All are counted from the view's first. */
static size_t best_of_next_sample(const lr_view *view, const double *snr, size_t *next)
{
    size_t best = *next,
           end = view->facts.pairs ? lr_pairs_of_one_sample(view, best).end : best + 1;
    for (; *next < end; ++*next) {
        best = snr[*next] > snr[best] ? *next : best;
    }
    return best;
}

static void find_peaks(const lr_view *view, lr_subkey_snr *subkey)
{
    const double *snr = subkey->snr;
    lr_range samples = view->samples;
    size_t count = lr_range_length(samples), next = 0;
    for (size_t before = count, i = best_of_next_sample(view, snr, &next), after; i < count;
         before = i, i = after) {
        after = next < count ? best_of_next_sample(view, snr, &next) : count;
        if ((before < count && snr[i] <= snr[before]) || (after < count && snr[i] < snr[after])) {
            continue;
        }
        size_t place = subkey->peak_count;
        subkey->peak_count = lr_min(place + 1, LR_SNR_PEAKS);
        for (; place > 0 && snr[subkey->peaks[place - 1] - samples.begin] < snr[i]; place--) {
            if (place < LR_SNR_PEAKS) {
                subkey->peaks[place] = subkey->peaks[place - 1];
            }
        }
        if (place < LR_SNR_PEAKS) {
            subkey->peaks[place] = samples.begin + i;
        }
    }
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
            memset(row_of(result, 1 + i), 0, lr_range_length(result->samples) * sizeof(double));
        }
        subkey->snr = row_of(result, 1 + i);
        subkey->chance = (double)(subkey->classes - 1) / (double)(result->traces - subkey->classes);
        subkey->ceiling =
            subkey->chance *
            lr_chance_f(subkey->classes - 1, result->traces - subkey->classes, job->tests);
        find_peaks(view, subkey);
    }
    return LR_OK;
}

/* Whether a ratio is above the ceiling, but not so high that it would be a leak in any noise. */
static bool is_suspect(const measuring *job, size_t subkey, size_t sample)
{
    const lr_snr_result *result = job->result;
    double ceiling = result->subkeys[subkey].ceiling;
    double snr = result->subkeys[subkey].snr[sample - result->samples.begin];
    return snr > ceiling &&
           snr / (1 + snr) <= ceiling / (1 + ceiling) *
                                  lr_worst_inflation((double)job->smallest_classes[subkey] /
                                                     (double)result->traces);
}

static void put_first(lr_subkey_snr *subkey, size_t sample)
{
    size_t place = 0;
    while (place < subkey->peak_count && subkey->peaks[place] != sample) {
        place++;
    }
    subkey->peak_count = lr_min(lr_max(subkey->peak_count, place + 1), LR_SNR_PEAKS);
    for (place = lr_min(place, LR_SNR_PEAKS - 1); place > 0; place--) {
        subkey->peaks[place] = subkey->peaks[place - 1];
        subkey->unconfirmed[place] = subkey->unconfirmed[place - 1];
    }
    subkey->peaks[0] = sample;
    subkey->unconfirmed[0] = false;
}

/* Weighs the suspects, marks the peaks that fail, and puts each subkey's highest leak first. The
 * leader's list counts, as libm may differ between nodes. */
static lr_status confirm(measuring *job, const lr_view *view, lr_suspect *suspects, size_t count,
                         const lr_resources *resources, lr_error *error)
{
    lr_snr_result *result = job->result;
    LR_TRY(lr_team_broadcast(resources, &count, sizeof count, error));
    LR_TRY(lr_team_broadcast(resources, suspects, count * sizeof *suspects, error));
    LR_TRY(lr_weigh_suspects(
        (lr_selection){view->set.traces, &job->levels.source, view->traces, view->samples},
        job->classes == &job->labels ? job->labels.inputs : LR_MAX_INPUTS, suspects, count,
        resources, error));
    double needed = LR_FOUND_BITS + log2((double)job->tests);
    for (const lr_suspect *each = suspects; each < suspects + count; each++) {
        lr_subkey_snr *subkey = &result->subkeys[each->partition];
        for (size_t peak = 0; peak < subkey->peak_count; peak++) {
            subkey->unconfirmed[peak] |=
                subkey->peaks[peak] == each->sample && each->evidence < needed;
        }
    }
    for (const lr_suspect *each = suspects; each < suspects + count; each++) {
        lr_subkey_snr *subkey = &result->subkeys[each->partition];
        if (each->evidence >= needed &&
            (subkey->unconfirmed[0] || subkey->snr[each->sample - result->samples.begin] >
                                           subkey->snr[subkey->peaks[0] - result->samples.begin])) {
            put_first(subkey, each->sample);
        }
    }
    return LR_OK;
}

static int compare_samples(const void *a, const void *b)
{
    size_t left = ((const lr_suspect *)a)->sample, right = ((const lr_suspect *)b)->sample;
    return (left > right) - (left < right);
}

static void add_if_suspect(const measuring *job, size_t subkey, size_t sample, lr_suspect *suspects,
                           size_t *count)
{
    const lr_snr_result *result = job->result;
    size_t i = sample - result->samples.begin;
    if (is_suspect(job, subkey, sample)) {
        suspects[(*count)++] =
            (lr_suspect){sample, subkey, result->mean[i],
                         .deviation = row_of(result, 1 + result->subkey_count)[i]};
    }
}

/* First the peaks. Then all samples of each subkey whose highest peak failed, as noise at one
 * sample must not hide a leak at another. */
static lr_status confirm_peaks(measuring *job, const lr_view *view, const lr_resources *resources,
                               lr_error *error)
{
    enum { SAMPLES_AT_ONCE = 2048 };
    lr_snr_result *result = job->result;
    lr_suspect peaks[LR_MAX_SUBKEYS * LR_SNR_PEAKS];
    size_t count = 0;
    for (size_t i = 0; i < result->subkey_count; i++) {
        for (size_t peak = 0; peak < result->subkeys[i].peak_count; peak++) {
            add_if_suspect(job, i, result->subkeys[i].peaks[peak], peaks, &count);
        }
    }
    qsort(peaks, count, sizeof *peaks, compare_samples);
    LR_TRY(confirm(job, view, peaks, count, resources, error));

    size_t failed[LR_MAX_SUBKEYS] = {0}, failures = 0;
    for (size_t i = 0; i < result->subkey_count; i++) {
        failed[failures] = i;
        failures += result->subkeys[i].unconfirmed[0];
    }
    LR_TRY(lr_team_broadcast(resources, &failures, sizeof failures, error));
    lr_suspect *others = lr_allocate(failures * SAMPLES_AT_ONCE, sizeof *others);
    lr_status status = others ? LR_OK : LR_OUT_OF_MEMORY(error);
    for (size_t sample = result->samples.begin;
         failures && sample < result->samples.end && status == LR_OK;) {
        count = 0;
        for (size_t end = lr_min(sample + SAMPLES_AT_ONCE, result->samples.end); sample < end;
             sample++) {
            for (size_t i = 0; i < failures; i++) {
                add_if_suspect(job, failed[i], sample, others, &count);
            }
        }
        status = confirm(job, view, others, count, resources, error);
    }
    free(others);
    return status;
}

lr_snr_options lr_snr_defaults(void)
{
    return (lr_snr_options){
        .traces = {0, LR_TO_END}, .samples = {0, LR_TO_END}, .signal = lr_signal_defaults()};
}

static lr_status check_key(const lr_set *set, const lr_target *target, const lr_true_key *key,
                           lr_error *error)
{
    if (key->origin == LR_KEY_NONE) {
        return LR_FAIL(
            error, LR_BAD_INPUT,
            "%s: holds no key, which the signal-to-noise ratio needs; give it separately (--key)",
            set->traces->name);
    }
    if (!key->known && target->wide.shares_levels) {
        return LR_FAIL(error, LR_BAD_INPUT,
                       "%s: keys that vary need a table with at most %d distinct leakages",
                       set->keys->name, LR_MAX_VALUES);
    }
    bool levels_are_shared = target->info.value_bits || lr_target_is_wide(target);
    if (!key->known && (!levels_are_shared || set->keys->rows != set->traces->rows)) {
        return LR_FAIL(
            error, LR_BAD_INPUT,
            "%s: keys that vary need a row for each trace, and a target whose values are bytes",
            set->keys->name);
    }
    return LR_OK;
}

/* Raises `*most` to the levels of any one subkey. */
static lr_status number_wide_levels(level_source *self, size_t *most, lr_error *error)
{
    const lr_target *target = self->target;
    self->wide_levels = lr_allocate(target->info.subkeys * target->inputs, sizeof(lr_label));
    for (size_t i = 0; self->wide_levels && i < target->info.subkeys; i++) {
        *most = lr_max(*most, lr_wide_number_levels(target, self->subkeys[i],
                                                    self->wide_levels + i * target->inputs));
    }
    return self->wide_levels ? LR_OK : LR_OUT_OF_MEMORY(error);
}

/* Sets the job's levels and classes, and the texts that the scan sorts the traces by. */
static lr_status predict_classes(measuring *job, const lr_view *view, lr_true_key *key,
                                 lr_selection *selection, lr_error *error)
{
    const lr_set *set = &view->set;
    const lr_target *target = job->target;
    LR_TRY(lr_select(set, target, view->traces, view->samples, selection, error));
    LR_TRY(lr_select_key(set, target, selection->rows, job->key, key, error));
    LR_TRY(check_key(set, target, key, error));
    size_t subkeys = target->info.subkeys;
    level_source *levels = &job->levels;
    *levels = (level_source){{.name = selection->texts->name,
                              .type = LR_U8,
                              .rows = selection->texts->rows,
                              .columns = subkeys,
                              .read = read_levels},
                             target,
                             selection->texts,
                             key->known ? NULL : set->keys,
                             .subkeys = key->subkeys};
    bool is_plain = key->known && !target->info.is_large;
    for (size_t subkey = 0; is_plain && subkey < subkeys; subkey++) {
        for (size_t part = 0; part < target->inputs; part++) {
            levels->plain_levels[subkey][part] =
                level_of(target, subkey, key->subkeys[subkey], (lr_label)part);
        }
    }
    bool by_text = is_plain && levels_are_texts(levels);
    job->classes = by_text ? target : &job->labels;
    selection->texts = by_text ? selection->texts : &levels->source;
    size_t classes =
        target->info.value_bits && !target->intermediate ? LR_MAX_VALUES : target->levels;
    LR_TRY(target->wide.shares_levels ? number_wide_levels(levels, &classes, error) : LR_OK);
    lr_target_for_labels(subkeys, classes, &job->labels);
    levels->source.columns = job->labels.info.text_bytes;
    return LR_OK;
}

static void take_classes(measuring *job, const lr_view *view, lr_selection *selection)
{
    lr_source *labels = view->set.groups;
    job->levels = (level_source){
        {labels->name, LR_U8, labels->rows, labels->columns, .read = read_given_levels},
        .texts = labels};
    job->classes = job->target;
    *selection = (lr_selection){view->set.traces, &job->levels.source, view->traces, view->samples};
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
                    .state_bytes = lr_sums_bytes_per_sample(job->classes, 0),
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
        take_classes(job, view, &selection);
        lr_sentence_append(&result->labels, "%s", asked->labels->name);
    } else {
        LR_TRY(predict_classes(job, view, &key, &selection, error));
    }
    LR_TRY(measure_view(job, view, selection, resources, error));
    size_t tests = lr_range_length(view->samples) * result->subkey_count, leaking = 0;
    job->tests = lr_tests_counted(views, tests);
    if (summarise(job, view, &outcome->refusal)) {
        return LR_OK;
    }
    LR_TRY(confirm_peaks(job, view, resources, error));
    LR_TRY(locate_in_recorded(view, resources, result, error));
    for (size_t i = 0; i < result->subkey_count; i++) {
        lr_subkey_snr *subkey = &result->subkeys[i];
        subkey->snr = row_of(result, 1 + i);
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

lr_status lr_snr(const lr_set *set, const lr_target *target, const lr_snr_options *options,
                 const lr_resources *resources, lr_snr_result *result, lr_error *error)
{
    *result = (lr_snr_result){0};
    lr_selection selection;
    lr_paired_set paired;
    set = lr_pair_numbers(set, target, &paired);
    lr_set used = *set;
    lr_target labels;
    LR_TRY(target ? lr_select(set, target, options->traces, options->samples, &selection, error)
                  : use_labels(&used, options, &selection, &labels, error));
    lr_setup setup = {.target = target ? target : &labels, .order = options->signal.order};
    lr_search search = {.set = &used,
                        .traces = selection.rows,
                        .samples = selection.samples,
                        .signal = options->signal,
                        .effort = options->search,
                        .key_bits = INFINITY,
                        .setups = &setup,
                        .setup_count = 1,
                        .result_bytes = sizeof *result,
                        .run = run,
                        .free = free_result,
                        .job = &(searched_snr){options, target ? NULL : set->groups}};
    LR_TRY(lr_search_run(&search, resources, result, &result->search, NULL, error));
    /* The ceilings have counted the candidates already. */
    result->search.found = false;
    for (size_t i = 0; i < result->subkey_count; i++) {
        result->search.found |= lr_snr_stands_out(result, &result->subkeys[i], 0);
    }
    result->target = lr_target_facts_of(setup.target);
    if (target) {
        lr_note_cross_check(set, target, &options->key, selection.rows, &result->notes);
    }
    note_limits(result);
    return LR_OK;
}

void lr_snr_result_free(lr_snr_result *result)
{
    if (result) {
        lr_search_log_free(&result->search);
        free(result->mean);
        *result = (lr_snr_result){0};
    }
}
