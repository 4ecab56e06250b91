#include <leakrank/inspect.h>

#include "base/error.h"
#include "base/findings.h"
#include "base/matrix.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "base/rows.h"
#include "base/sizes.h"
#include "jobs/info/extremes.h"
#include "jobs/info/pilot.h"
#include "stages/noise.h"
#include "stages/repeats.h"
#include "stages/screen.h"
#include "stages/stage.h"
#include "stats/feed.h"
#include "stats/selection.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { BATCH_BYTES = 16 << 20, WIDEST_TEXT = 4096, TEXT_ROWS = 256 };

typedef struct {
    lr_inspection *found;
    lr_extremes extremes;
    lr_trace_facts *facts; /* of a batch */
    double *values;        /* of one trace */
    bool *non_finite;      /* for each sample, in any trace */
    size_t sound_traces, run_begin;
    uint64_t *hashes; /* an open hash table of the traces seen; 0 is free */
    size_t hash_slots;
    uint64_t last_hash;
    size_t stale; /* duplicates of the trace just before */
} survey;

static void look_for_duplicate(survey *self, size_t row, uint64_t hash)
{
    if (row - self->found->rows.begin >= self->found->compared) {
        return;
    }
    size_t slot = (hash >> 1) % self->hash_slots;
    while (self->hashes[slot] && self->hashes[slot] != hash) {
        slot = (slot + 1) % self->hash_slots;
    }
    if (self->hashes[slot]) {
        lr_findings_add(&self->found->duplicates, row);
    }
    self->stale += hash == self->last_hash;
    self->hashes[slot] = self->last_hash = hash;
}

static void survey_trace(survey *self, const lr_feed_slot *batch, size_t index)
{
    lr_inspection *found = self->found;
    size_t row = batch->rows.begin + index, samples = batch->traces.columns;
    double *values = self->values;
    bool finite = self->facts[index].finite, constant = self->facts[index].constant;
    if (!finite || constant) {
        lr_findings_add(finite ? &found->dead : &found->non_finite, row);
    }
    if (!finite) {
        self->run_begin = row + 1;
    }
    if (row + 1 - self->run_begin > lr_range_length(found->sound)) {
        found->sound = (lr_range){self->run_begin, row + 1};
    }
    if (!finite || constant) {
        lr_to_doubles(lr_matrix_row(batch->traces, index), batch->traces.type, samples, values);
        for (size_t i = 0; i < samples; i++) {
            self->non_finite[i] |= !isfinite(values[i]);
            if (isfinite(values[i]) && self->sound_traces == 0) {
                found->minimum = fmin(found->minimum, values[i]);
                found->maximum = fmax(found->maximum, values[i]);
            }
        }
        return;
    }
    self->sound_traces++;
    look_for_duplicate(self, row, self->facts[index].hash);
}

/* A scope's header bytes make flat columns, which say nothing of its range. */
static void judge_samples(const survey *self, size_t samples)
{
    lr_inspection *found = self->found;
    double floor = INFINITY, ceiling = INFINITY; /* the second is negated */
    found->minimum = found->maximum = NAN;
    for (size_t i = 0; i < samples; i++) {
        double low = lr_extreme_of(&self->extremes, i, false).value;
        double high = lr_extreme_of(&self->extremes, i, true).value;
        found->minimum = fmin(found->minimum, low);
        found->maximum = fmax(found->maximum, -high);
        floor = low == -high ? floor : fmin(floor, low);
        ceiling = low == -high ? ceiling : fmin(ceiling, high);
    }
    double many = fmax(3, 0.01 * (double)self->sound_traces);
    for (size_t i = 0; i < samples && self->sound_traces > 1; i++) {
        lr_extreme low = lr_extreme_of(&self->extremes, i, false);
        lr_extreme high = lr_extreme_of(&self->extremes, i, true);
        if (low.value == -high.value) {
            lr_findings_add(&found->flat, found->samples.begin + i);
        } else if ((low.value == floor && low.traces >= many) ||
                   (high.value == ceiling && high.traces >= many)) {
            lr_findings_add(&found->clipped, found->samples.begin + i);
        }
    }
}

static void list_non_finite_samples(const survey *self, size_t samples)
{
    lr_inspection *found = self->found;
    lr_windows *runs = &found->finite_samples;
    for (size_t i = 0, sample = found->samples.begin; i < samples; i++, sample++) {
        if (self->non_finite[i]) {
            lr_findings_add(&found->non_finite_samples, sample);
        } else if (runs->count && runs->items[runs->count - 1].end == sample) {
            runs->items[runs->count - 1].end++;
        } else if (runs->count < LR_MAX_WINDOWS) {
            runs->items[runs->count++] = (lr_range){sample, sample + 1};
        }
    }
}

static lr_status survey_traces(survey *self, lr_feed *feed, const lr_resources *resources,
                               lr_error *error)
{
    size_t samples = lr_range_length(feed->samples);
    LR_TRY(lr_feed_open(feed, error));
    for (;;) {
        const lr_feed_slot *batch;
        LR_TRY(lr_poll(resources, error));
        LR_TRY(lr_feed_next(feed, &batch, error));
        if (!batch) {
            break;
        }
        LR_TRY(lr_extremes_add(&self->extremes, batch->traces, self->facts, error));
        for (size_t i = 0; i < batch->traces.rows; i++) {
            survey_trace(self, batch, i);
        }
        lr_report_progress(resources, (double)(batch->rows.end - feed->rows.begin) /
                                          (double)lr_range_length(feed->rows));
    }
    list_non_finite_samples(self, samples);
    if (self->sound_traces) {
        judge_samples(self, samples);
    }
    return LR_OK;
}

static lr_status inspect_traces(lr_source *traces, const lr_resources *resources,
                                lr_inspection *found, size_t *stale, lr_error *error)
{
    size_t samples = lr_range_length(found->samples);
    size_t limit = lr_memory_limit(resources);
    size_t row_bytes = lr_size_add(lr_size_multiply(samples, 2 * lr_type_size(traces->type)),
                                   sizeof(lr_trace_facts));
    lr_feed feed = {.traces = traces,
                    .rows = found->rows,
                    .samples = found->samples,
                    .unchecked = true,
                    .batch_rows = lr_min(lr_max(1, lr_min(BATCH_BYTES, limit / 4) / row_bytes),
                                         lr_range_length(found->rows))};
    size_t needed =
        lr_size_add(lr_size_multiply(samples, sizeof(double) + LR_EXTREMES_BYTES + sizeof(bool)),
                    feed.batch_rows * row_bytes);
    if (needed > limit) {
        return LR_FAIL(error, LR_NO_MEMORY,
                       "%s: too little memory: traces of %zu samples need %zu MiB", traces->name,
                       samples, (needed >> 20) + 1);
    }
    found->compared =
        lr_min(lr_range_length(found->rows), (limit - needed) / (4 * sizeof(uint64_t)));
    survey self = {
        .found = found, .run_begin = found->rows.begin, .hash_slots = 2 * found->compared + 1};
    self.values = lr_allocate(samples, sizeof *self.values);
    self.facts = lr_allocate(feed.batch_rows, sizeof *self.facts);
    self.non_finite = calloc(samples, sizeof *self.non_finite);
    self.hashes = calloc(self.hash_slots, sizeof *self.hashes);
    lr_status status = LR_OK;
    /* The hashes take at most half of the rest. */
    unsigned workers =
        lr_worker_count(resources, 1 + (limit - needed) / 2 / (samples * LR_EXTREMES_BYTES));
    if (self.values && self.facts && self.non_finite && self.hashes &&
        lr_extremes_create(traces->type, samples, workers, &self.extremes)) {
        status = survey_traces(&self, &feed, resources, error);
    } else {
        status = LR_OUT_OF_MEMORY(error);
    }
    *stale = self.stale;
    lr_feed_close(&feed);
    free(self.values);
    free(self.facts);
    free(self.extremes.memory);
    free(self.non_finite);
    free(self.hashes);
    return status;
}

/* Short or coarse traces are equal by chance. Samples that vary together raise that chance, for
 * which a factor is allowed. Noiseless traces take few values however long they are, but unlike a
 * scope's old buffer, they do not mostly repeat the trace just before. */
static lr_status judge_duplicates(const lr_screen *screen, double agreement, size_t stale,
                                  const lr_resources *resources, lr_inspection *found,
                                  lr_error *error)
{
    static const double ALLOWANCE = 32;
    size_t count = found->duplicates.count;
    double traces = (double)found->compared;
    bool is_fault = (double)count > ALLOWANCE * agreement * traces * (traces - 1) / 2;
    if (is_fault && lr_many_outliers(count, found->compared) && 2 * stale < count) {
        LR_TRY(lr_traces_are_noisy(screen, resources, &is_fault, error));
    }
    if (!is_fault) {
        found->equal_by_chance = count;
        found->duplicates = (lr_findings){0};
    }
    return LR_OK;
}

/* An unstable clock puts sound pulses where other traces have none. So a trace is wild only if it
 * is still an outlier once the clock is recovered. Where that cannot be done, the screen stands. */
static lr_status excuse_clock(const lr_view *recorded, const lr_resources *resources,
                              lr_screen *screen, lr_error *error)
{
    const lr_stage_request request = {.textbook = true, .resources = resources};
    lr_view *view;
    lr_screen recovered = {0};
    lr_status status = lr_stage_open(&lr_clock_stage, recorded, &request, &view, error);
    if (status == LR_OK) {
        status = lr_screen_traces(view->set.traces, view->traces, view->samples, false, resources,
                                  &recovered, error);
    }
    if (status == LR_OK) {
        for (size_t i = 0; i < lr_range_length(screen->rows); i++) {
            if (lr_row_is_outlier(screen->states[i]) && !lr_row_is_outlier(recovered.states[i])) {
                screen->counts[screen->states[i]]--;
                screen->counts[LR_ROW_SOUND]++;
                screen->states[i] = LR_ROW_SOUND;
            }
        }
        screen->spiky = recovered.spiky.count ? screen->spiky : (lr_findings){0};
    }
    lr_screen_free(&recovered);
    lr_view_close(view);
    return status == LR_BAD_INPUT || status == LR_NO_MEMORY ? LR_OK : status;
}

/* The jobs' own screen, so that it names the traces that they would, but for the clock's. */
static lr_status screen_traces(const lr_view *recorded, double agreement, size_t stale,
                               const lr_resources *resources, lr_inspection *found, lr_error *error)
{
    lr_screen screen;
    size_t rows = lr_range_length(found->rows);
    lr_status status = lr_screen_traces(recorded->set.traces, found->rows, found->samples, false,
                                        resources, &screen, error);
    if (status == LR_OK && found->clock.cycles &&
        (screen.counts[LR_ROW_SOUND] < rows || screen.spiky.count)) {
        status = excuse_clock(recorded, resources, &screen, error);
    }
    bool bursts_are_typical = 2 * screen.counts[LR_ROW_BURST] > rows;
    for (size_t i = 0; i < rows && status == LR_OK; i++) {
        if (bursts_are_typical ? screen.states[i] == LR_ROW_WILD
                               : lr_row_is_outlier(screen.states[i])) {
            lr_findings_add(&found->wild, found->rows.begin + i);
        }
    }
    found->spiky = screen.spiky;
    if (screen.saturated.count > found->clipped.count) { /* they may be flat throughout */
        found->clipped = screen.saturated;
    }
    if (status == LR_OK) {
        status = judge_duplicates(&screen, agreement, stale, resources, found, error);
    }
    lr_screen_free(&screen);
    return status;
}

static lr_status count_fixed_bytes(lr_source *texts, lr_range rows, uint8_t *block, size_t *fixed,
                                   lr_error *error)
{
    size_t bytes = texts->columns;
    uint8_t first[WIDEST_TEXT], changed[WIDEST_TEXT] = {0};
    LR_TRY(lr_source_read_bytes(texts, (lr_range){rows.begin, rows.begin + 1}, first, error));
    for (size_t row = rows.begin; row < rows.end; row += TEXT_ROWS) {
        lr_range part = {row, lr_min(row + TEXT_ROWS, rows.end)};
        LR_TRY(lr_source_read_bytes(texts, part, block, error));
        for (const uint8_t *text = block; text < block + lr_range_length(part) * bytes;
             text += bytes) {
            for (size_t i = 0; i < bytes; i++) {
                changed[i] |= text[i] ^ first[i];
            }
        }
    }
    for (size_t i = 0; i < bytes; i++) {
        *fixed += !changed[i];
    }
    return LR_OK;
}

/* Texts that cannot be used are a finding, not a failure. */
static lr_text_facts inspect_texts(lr_source *texts, const lr_source *traces, lr_range rows,
                                   bool may_be_single)
{
    if (!texts) {
        return (lr_text_facts){0};
    }
    lr_text_facts facts = {.present = true, .rows = texts->rows, .bytes = texts->columns};
    bool single = may_be_single && texts->rows == 1;
    uint8_t *block = lr_allocate(TEXT_ROWS, WIDEST_TEXT);
    if (!block || texts->columns > WIDEST_TEXT) {
        lr_error_set(&facts.problem, "%s: no room for rows of %zu bytes", texts->name,
                     texts->columns);
    } else if (count_fixed_bytes(
                   texts, single || texts->rows != traces->rows ? (lr_range){0, texts->rows} : rows,
                   block, &facts.fixed_bytes, &facts.problem) == LR_OK &&
               !single) {
        (void)lr_check_row_count(texts, "rows", traces, &facts.problem);
    }
    free(block);
    return facts;
}

static lr_status count_repeats(lr_set set, const lr_resources *resources, lr_inspection *found,
                               lr_error *error)
{
    set.plaintexts = *found->plaintexts.problem.message ? NULL : set.plaintexts;
    set.ciphertexts = *found->ciphertexts.problem.message ? NULL : set.ciphertexts;
    set.keys = *found->keys.problem.message ? NULL : set.keys;
    lr_repeats repeats;
    LR_TRY(lr_repeats_estimate(&set, found->rows, &repeats, error));
    if (!repeats.beyond_chance) {
        return LR_OK;
    }
    uint8_t *marks;
    lr_status status = lr_repeats_mark(&set, found->rows, resources, &marks, error);
    for (size_t i = 0; i < lr_range_length(found->rows) && status == LR_OK; i++) {
        found->repeated_texts += lr_is_marked(marks, i);
    }
    free(marks);
    return status;
}

lr_status lr_inspect(const lr_set *set, lr_range rows, lr_range samples,
                     const lr_resources *resources, lr_inspection *inspection, lr_error *error)
{
    lr_selection part;
    LR_TRY(lr_select_block(set->traces, rows, samples, &part, error));
    *inspection =
        (lr_inspection){.rows = part.rows, .samples = part.samples, .minimum = NAN, .maximum = NAN};
    size_t stale;
    double agreement;
    LR_TRY(inspect_traces(set->traces, resources, inspection, &stale, error));
    inspection->infinities = set->traces->infinities.count;
    LR_TRY(lr_compare_neighbours(set->traces, resources, inspection, &agreement, error));
    lr_view recorded = {*set, part.rows, part.samples, .facts.options = lr_signal_defaults()};
    recorded.facts.options.clock = true;
    LR_TRY(lr_measure_clock(&recorded, resources, inspection, error));
    LR_TRY(screen_traces(&recorded, agreement, stale, resources, inspection, error));
    LR_TRY(lr_measure_jitter(set->traces, resources, inspection, error));
    inspection->plaintexts = inspect_texts(set->plaintexts, set->traces, part.rows, false);
    inspection->ciphertexts = inspect_texts(set->ciphertexts, set->traces, part.rows, false);
    inspection->keys = inspect_texts(set->keys, set->traces, part.rows, true);
    if (set->keys && !*inspection->keys.problem.message) {
        (void)lr_source_fixed_key(set->keys, part.rows, &inspection->key,
                                  &inspection->keys.problem);
    }
    return count_repeats(*set, resources, inspection, error);
}
