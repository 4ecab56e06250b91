#include "stages/align.h"

#include "base/chunks.h"
#include "base/error.h"
#include "base/matrix.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "base/sizes.h"
#include "base/team.h"
#include "stages/correlator.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Of a correlation, or of a variance out of 1: less is the transform's rounding. */
#define ROUNDING 1e-9

/* Closer matches count alike, or noiseless traces would be told apart by their leakage. */
#define CLOSEST_MATCH 0.999

/* To mean 0 and norm 1. If the values are all equal they become 0, and the result is false. */
static bool standardise(double *values, size_t count)
{
    double first = values[0], sum = 0, squares = 0;
    for (size_t i = 0; i < count; i++) {
        values[i] -= first;
        sum += values[i];
    }
    for (size_t i = 0; i < count; i++) {
        values[i] -= sum / (double)count;
        squares += values[i] * values[i];
    }
    double factor = squares > 0 ? 1 / sqrt(squares) : 0;
    for (size_t i = 0; i < count; i++) {
        values[i] *= factor;
    }
    return squares > 0;
}

typedef struct {
    double sum, squares;
} moments;

/* out[i] is of the first i values. */
static void accumulate(const double *values, size_t count, moments *out)
{
    moments total = out[0] = (moments){0};
    for (size_t i = 0; i < count; i++) {
        total = (moments){total.sum + values[i], total.squares + values[i] * values[i]};
        out[i + 1] = total;
    }
}

typedef struct {
    lr_source *traces;
    const lr_alignment_reference *reference;
    lr_range rows, own; /* all, and this member's share */
    size_t length;      /* of the window */
    size_t earliest;    /* lag i is a shift of i - earliest */
    size_t lags;        /* all of which leave half the window inside the trace */
    lr_range columns;   /* that are searched */
    lr_range present;   /* where those lie, counted from the window's start at lag 0 */
    lr_correlator correlator;
    moments *reference_moments;
    double *room;               /* WORKER_ARRAYS of the correlator's size + 1, for each worker */
    bool probing;               /* then the results are numbered by probe, and not by row */
    const int32_t *only_shifts; /* may be NULL */
    lr_curve_visitor *visit;    /* if set, it takes the place of the results */
    void *user;
    size_t *probe_rows; /* may be NULL */
    int32_t *shifts;
    float *matches;
    lr_resources resources;
    lr_matrix chunk;
    size_t chunk_row; /* its first, counted within `rows` */
} search;

enum { WORKER_ARRAYS = 6 };

static lr_range overlap_at(const search *self, size_t lag)
{
    return (lr_range){lr_max(lag, self->present.begin),
                      lr_min(lag + self->length, self->present.end)};
}

static double correlation_at(const search *self, size_t lag, double product, const moments *trace)
{
    lr_range overlap = overlap_at(self, lag);
    const moments *pattern = self->reference_moments;
    double share = 1 / (double)lr_range_length(overlap);
    double x = trace[overlap.end].sum - trace[overlap.begin].sum;
    double y = pattern[overlap.end - lag].sum - pattern[overlap.begin - lag].sum;
    double xx = trace[overlap.end].squares - trace[overlap.begin].squares - x * x * share;
    double yy =
        pattern[overlap.end - lag].squares - pattern[overlap.begin - lag].squares - y * y * share;
    return xx > ROUNDING && yy > ROUNDING ? (product - x * y * share) / sqrt(xx * yy) : -INFINITY;
}

/* Of equal matches, the smallest shift. */
static void choose_shift(const search *self, size_t row, const double *matches)
{
    double best = -INFINITY;
    int32_t chosen = 0;
    for (size_t lag = 0; lag < self->lags; lag++) {
        double match = matches[lag];
        int32_t shift = (int32_t)lag - (int32_t)self->earliest;
        if (self->only_shifts && shift != self->only_shifts[row]) {
            continue;
        }
        if (match > best + (abs(shift) < abs(chosen) ? -ROUNDING : ROUNDING)) {
            best = match;
            chosen = shift;
        }
    }
    self->shifts[row] = chosen;
    self->matches[row] = (float)best;
}

static lr_status match_two(void *shared, size_t index, unsigned worker, lr_error *error)
{
    (void)error;
    const search *self = shared;
    size_t size = self->correlator.size, count = lr_min(2, self->chunk.rows - 2 * index);
    double *signals = self->room + (size + 1) * WORKER_ARRAYS * worker;
    moments *sums = (moments *)(signals + 2 * size);
    memset(signals, 0, 2 * size * sizeof *signals);
    for (size_t i = 0; i < count; i++) {
        double *values = signals + i * size + self->present.begin;
        lr_to_doubles(lr_matrix_row(self->chunk, 2 * index + i), self->chunk.type,
                      self->chunk.columns, values);
        standardise(values, self->chunk.columns);
        accumulate(signals + i * size, self->present.end, sums + i * (size + 1));
    }
    lr_correlate(&self->correlator, signals);
    for (size_t i = 0; i < count; i++) {
        double *matches = signals + i * size;
        for (size_t lag = 0; lag < self->lags; lag++) {
            matches[lag] = correlation_at(self, lag, matches[lag], sums + i * (size + 1));
        }
        size_t row = self->chunk_row + 2 * index + i;
        if (self->visit) {
            self->visit(self->user, row, (lr_match_curve){matches, self->lags, self->earliest});
        } else {
            choose_shift(self, row, matches);
        }
    }
    return LR_OK;
}

static lr_status match_chunk(void *user, lr_matrix chunk, size_t first_row, lr_error *error)
{
    search *self = user;
    LR_TRY(lr_chunk_check(self->traces, chunk, first_row, self->columns.begin, 1, error));
    self->chunk = chunk;
    self->chunk_row = first_row - self->rows.begin;
    lr_report_progress(&self->resources,
                       (double)(first_row - self->own.begin) / (double)lr_range_length(self->own));
    return lr_parallel(&self->resources, lr_divide_up(chunk.rows, 2), match_two, self, error);
}

/* Not checked, as the job may never need these samples. */
static lr_status match_probes(void *user, lr_matrix chunk, size_t first_row, lr_error *error)
{
    search *self = user;
    for (size_t i = 0; i < chunk.rows && self->probe_rows; i++) {
        self->probe_rows[self->chunk_row + i] = first_row + i;
    }
    self->chunk = chunk;
    lr_status status = match_two(self, 0, 0, error);
    self->chunk_row += chunk.rows;
    return status;
}

static lr_status read_probes(search *self, lr_error *error)
{
    size_t count = lr_range_length(self->rows);
    size_t pairs = lr_min(LR_MOST_PROBES / 2, lr_divide_up(count, 2));
    for (size_t i = 0; i < pairs; i++) {
        lr_range part = lr_even_part(count, pairs, i);
        lr_range rows = {self->rows.begin + part.begin,
                         self->rows.begin + lr_min(part.begin + 2, part.end)};
        LR_TRY(lr_read_chunks(self->traces, rows, self->columns, 2, &self->resources, match_probes,
                              self, error));
    }
    return LR_OK;
}

static lr_status match_all(search *self, lr_error *error)
{
    size_t size = (size_t)1 << lr_bit_length(lr_max(3, self->lags + self->length - 2));
    size_t array_bytes = (size + 1) * sizeof(double), limit = lr_memory_limit(&self->resources);
    /* A worker's two traces in the chunk count as two more arrays; all share another six. */
    size_t affordable = limit / 2 / array_bytes / (WORKER_ARRAYS + 2);
    if (affordable < 2 || size > INT32_MAX) {
        return LR_FAIL(error, LR_NO_MEMORY,
                       "%s: too little memory: aligning on %zu samples needs %zu MiB",
                       self->traces->name, self->lags + self->length - 1,
                       (array_bytes * 4 * (WORKER_ARRAYS + 2) >> 20) + 1);
    }
    unsigned workers = self->resources.threads = lr_worker_count(&self->resources, affordable - 1);
    LR_TRY(lr_correlator_create(self->reference->values, self->length, size, &self->correlator,
                                error));
    self->reference_moments = lr_allocate(self->length + 1, sizeof(moments));
    self->room = lr_allocate((size_t)workers * WORKER_ARRAYS, array_bytes);
    if (!self->reference_moments || !self->room) {
        return LR_OUT_OF_MEMORY(error);
    }
    accumulate(self->reference->values, self->length, self->reference_moments);
    if (self->probing) {
        return read_probes(self, error);
    }
    /* An even number, so that the same traces share a transform with any number of threads. */
    size_t pairs = lr_max(workers, lr_chunk_rows(self->traces, lr_range_length(self->columns)));
    return lr_read_chunks(self->traces, self->own, self->columns, 2 * pairs, NULL, match_chunk,
                          self, error);
}

static int compare_floats(const void *a, const void *b)
{
    return (*(const float *)a > *(const float *)b) - (*(const float *)a < *(const float *)b);
}

float lr_median_of(float *values, size_t count)
{
    qsort(values, count, sizeof *values, compare_floats);
    return values[count / 2];
}

float lr_fisher(float match)
{
    return isfinite(match) ? (float)atanh(fmax(fmin(match, CLOSEST_MATCH), -CLOSEST_MATCH))
                           : -INFINITY;
}

static lr_match_norm find_norm(const search *self, size_t rows, float *scratch)
{
    size_t count = 0;
    for (size_t row = 0; row < rows; row++) {
        if (isfinite(self->matches[row])) {
            scratch[count++] = self->matches[row];
        }
    }
    lr_match_norm norm = {.median = count ? fmin(lr_median_of(scratch, count), 1) : 0};
    float median = lr_fisher((float)norm.median);
    /* The best of this many tries at white noise seldom passes this, over the root of the length.
     */
    double tries = sqrt(2 * log((double)self->lags));
    size_t shortest = lr_min(lr_range_length(overlap_at(self, 0)),
                             lr_range_length(overlap_at(self, self->lags - 1)));
    norm.luck = tries / sqrt((double)self->length);
    norm.beats_chance = median > norm.luck;
    norm.chance = tries / sqrt((double)shortest);
    for (size_t i = 0; i < count; i++) {
        scratch[i] = fabsf(lr_fisher(scratch[i]) - median);
    }
    /* Far outside the others' scatter, and also much worse: 1 - r doubles, or a weak z halves. */
    double deviation = count ? 1.4826 * lr_median_of(scratch, count) : 0;
    norm.deviation = fmax(deviation, 1 / sqrt((double)self->length));
    norm.much = fmin(M_LN2, median) / 2;
    norm.least = median - fmax(4 * deviation, norm.much);
    return norm;
}

static lr_status reject_outliers(const search *self, float *scratch, double *match, lr_error *error)
{
    size_t rows = lr_range_length(self->rows);
    lr_match_norm norm = find_norm(self, rows, scratch);
    *match = norm.median;
    if (!norm.beats_chance) {
        return LR_FAIL(error, LR_BAD_INPUT,
                       "%s: most traces match samples %zu:%zu of trace %zu of %s no better than by "
                       "chance (correlation %.2f): align on a clearer or longer window, allow a "
                       "greater shift, or start at another trace",
                       self->traces->name, self->reference->window.begin,
                       self->reference->window.end, self->reference->row,
                       self->reference->traces->name, *match);
    }
    for (size_t row = 0; row < rows; row++) {
        if (lr_fisher(self->matches[row]) < norm.least) {
            self->shifts[row] = LR_UNMATCHED;
        }
    }
    return LR_OK;
}

/* Whole pairs, so that the same traces share a transform in a team of any size. */
static lr_range share_pairs(const lr_resources *resources, lr_range rows)
{
    lr_range pairs =
        lr_team_share(resources, (lr_range){0, lr_divide_up(lr_range_length(rows), 2)});
    return (lr_range){lr_min(rows.begin + 2 * pairs.begin, rows.end),
                      lr_min(rows.begin + 2 * pairs.end, rows.end)};
}

static lr_status find_shifts(search *self, double *match, lr_error *error)
{
    const lr_resources *resources = &self->resources;
    size_t count = lr_range_length(self->rows);
    memset(self->shifts, 0, count * sizeof *self->shifts);
    LR_TRY(match_all(self, error));
    LR_TRY(lr_team_unite(resources, self->shifts, count * sizeof *self->shifts, error));
    LR_TRY(lr_team_unite(resources, self->matches, count * sizeof *self->matches, error));
    if (lr_team_leads(resources)) {
        LR_TRY(reject_outliers(self, self->matches + count, match, error));
    }
    LR_TRY(lr_team_broadcast(resources, match, sizeof *match, error));
    return lr_team_broadcast(resources, self->shifts, count * sizeof *self->shifts, error);
}

static search plan_search(const lr_alignment *job, size_t max_shift)
{
    lr_range window = job->reference->window;
    size_t length = lr_range_length(window), samples = job->traces->columns;
    size_t earliest = lr_min(max_shift, window.begin + length / 2);
    size_t latest = lr_min(max_shift, samples - window.end + length / 2);
    lr_range columns = {window.begin - lr_min(earliest, window.begin),
                        lr_min(window.end + latest, samples)};
    size_t missing = earliest - (window.begin - columns.begin);
    return (search){.traces = job->traces,
                    .reference = job->reference,
                    .rows = job->rows,
                    .own = share_pairs(job->resources, job->rows),
                    .length = length,
                    .earliest = earliest,
                    .lags = earliest + latest + 1,
                    .columns = columns,
                    .present = {missing, missing + lr_range_length(columns)},
                    .resources = lr_copy_resources(job->resources)};
}

static search plan_probes(const lr_alignment *job, size_t max_shift)
{
    search self = plan_search(job, max_shift);
    self.probing = true;
    self.resources.threads = 1;
    return self;
}

static void end_search(search *self)
{
    lr_correlator_free(&self->correlator);
    free(self->reference_moments);
    free(self->room);
}

lr_status lr_align(const lr_alignment *job, size_t max_shift, int32_t *shifts, double *match,
                   lr_error *error)
{
    search self = plan_search(job, max_shift);
    self.shifts = shifts;
    self.matches = lr_allocate_zeroed(lr_range_length(job->rows), 2 * sizeof(float));
    lr_status status = self.matches ? find_shifts(&self, match, error) : LR_OUT_OF_MEMORY(error);
    end_search(&self);
    free(self.matches);
    return status;
}

lr_status lr_align_probes(const lr_alignment *job, size_t max_shift, const int32_t *only_shifts,
                          lr_probes *probes, lr_error *error)
{
    search self = plan_probes(job, max_shift);
    self.only_shifts = only_shifts;
    self.probe_rows = probes->rows;
    self.shifts = probes->shifts;
    self.matches = probes->z;
    lr_status status = match_all(&self, error);
    end_search(&self);
    float scratch[LR_MOST_PROBES];
    probes->count = self.chunk_row;
    probes->reach = max_shift;
    probes->norm = find_norm(&self, probes->count, scratch);
    for (size_t i = 0; i < probes->count; i++) {
        probes->z[i] = lr_fisher(probes->z[i]);
    }
    return status;
}

lr_status lr_align_curves(const lr_alignment *job, size_t max_shift, lr_curve_visitor *visit,
                          void *user, lr_error *error)
{
    search self = plan_probes(job, max_shift);
    self.visit = visit;
    self.user = user;
    lr_status status = match_all(&self, error);
    end_search(&self);
    return status;
}

lr_status lr_alignment_reference_read(lr_source *traces, size_t row, lr_range window,
                                      lr_alignment_reference *reference, lr_error *error)
{
    size_t length = lr_range_length(window);
    *reference = (lr_alignment_reference){traces, row, window, lr_allocate(length, sizeof(double))};
    if (!reference->values) {
        return LR_OUT_OF_MEMORY(error);
    }
    LR_TRY(lr_column_means(traces, (lr_range){row, row + 1}, window, true, NULL, reference->values,
                           error));
    if (!standardise(reference->values, length)) {
        return LR_FAIL(
            error, LR_BAD_INPUT,
            "%s: trace %zu, the reference for alignment, is flat in samples %zu:%zu: "
            "choose another window or, if the trace is dead, start later (--traces %zu:)",
            traces->name, row, window.begin, window.end, row + 1);
    }
    return LR_OK;
}
