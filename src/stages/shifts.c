#include "stages/shifts.h"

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

/* To mean 0 and norm 1. Values that are all equal or not finite become 0, and give false. */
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
    bool varies = squares > 0 && isfinite(squares);
    double factor = 1 / sqrt(squares);
    for (size_t i = 0; i < count; i++) {
        values[i] = varies ? values[i] * factor : 0;
    }
    return varies;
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
    lr_reference reference;
    double *pattern;    /* the reference's window, with mean 0 and norm 1 */
    lr_range rows, own; /* all, and this member's share */
    size_t length;      /* of the window */
    size_t earliest;    /* lag i is a shift of i - earliest */
    size_t lags;        /* all of which leave half the window inside the trace */
    lr_range columns;   /* that are searched */
    lr_range present;   /* where those lie, counted from the window's start at lag 0 */
    lr_correlator correlator;
    moments *reference_moments;
    double *room;       /* WORKER_ARRAYS of the correlator's size + 1, for each worker */
    size_t *pilot_rows; /* if set, the results are numbered within the pilot */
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
        choose_shift(self, self->chunk_row + 2 * index + i, matches);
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

static size_t list_pilot_rows(const search *self)
{
    size_t count = lr_range_length(self->rows), listed = 0;
    size_t pairs = lr_min(LR_PILOT_SHIFTS / 2, lr_divide_up(count, 2));
    for (size_t i = 0; i < pairs; i++) {
        lr_range part = lr_even_part(count, pairs, i);
        for (size_t row = part.begin; row < lr_min(part.begin + 2, part.end); row++) {
            self->pilot_rows[listed++] = self->rows.begin + row;
        }
    }
    return listed;
}

/* Not checked, as the job may never need these samples. */
static lr_status match_pilot(search *self, size_t chunk_rows, lr_error *error)
{
    lr_source *traces = self->traces;
    size_t count = list_pilot_rows(self), width = lr_range_length(self->columns);
    size_t row_bytes = width * lr_type_size(traces->type);
    char *buffer = lr_allocate(lr_min(chunk_rows, count), row_bytes);
    lr_status status = buffer ? LR_OK : LR_OUT_OF_MEMORY(error);
    while (status == LR_OK && self->chunk_row < count) {
        self->chunk = lr_matrix_dense(buffer, traces->type,
                                      lr_min(chunk_rows, count - self->chunk_row), width);
        for (size_t i = 0; status == LR_OK && i < self->chunk.rows; i++) {
            size_t row = self->pilot_rows[self->chunk_row + i];
            status = traces->read(traces, (lr_range){row, row + 1}, self->columns,
                                  buffer + i * row_bytes, error);
        }
        if (status == LR_OK) {
            status = lr_parallel(&self->resources, lr_divide_up(self->chunk.rows, 2), match_two,
                                 self, error);
        }
        self->chunk_row += self->chunk.rows;
    }
    free(buffer);
    return status;
}

static lr_status read_pattern(search *self, lr_error *error)
{
    lr_reference reference = self->reference;
    self->pattern = lr_allocate(self->length, sizeof *self->pattern);
    if (!self->pattern) {
        return LR_OUT_OF_MEMORY(error);
    }
    LR_TRY(lr_column_means(reference.traces, (lr_range){reference.row, reference.row + 1},
                           reference.window, true, NULL, self->pattern, error));
    if (!standardise(self->pattern, self->length)) {
        return LR_FAIL(
            error, LR_BAD_INPUT,
            "%s: trace %zu, the reference for alignment, is flat in samples %zu:%zu: "
            "choose another window or, if the trace is dead, start later (--traces %zu:)",
            reference.traces->name, reference.row, reference.window.begin, reference.window.end,
            reference.row + 1);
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
    LR_TRY(read_pattern(self, error));
    LR_TRY(lr_correlator_create(self->pattern, self->length, size, &self->correlator, error));
    self->reference_moments = lr_allocate(self->length + 1, sizeof(moments));
    self->room = lr_allocate((size_t)workers * WORKER_ARRAYS, array_bytes);
    if (!self->reference_moments || !self->room) {
        return LR_OUT_OF_MEMORY(error);
    }
    accumulate(self->pattern, self->length, self->reference_moments);
    /* An even number, so that the same traces share a transform with any number of threads. */
    size_t pairs = lr_max(workers, lr_chunk_rows(self->traces, lr_range_length(self->columns)));
    if (self->pilot_rows) {
        return match_pilot(self, 2 * pairs, error);
    }
    return lr_read_chunks(self->traces, self->own, self->columns, 2 * pairs, NULL, match_chunk,
                          self, error);
}

static int compare_floats(const void *a, const void *b)
{
    return (*(const float *)a > *(const float *)b) - (*(const float *)a < *(const float *)b);
}

static float median_of(float *values, size_t count)
{
    qsort(values, count, sizeof *values, compare_floats);
    return values[count / 2];
}

/* Fisher's z, on which correlations scatter about normally. */
static double fisher(double match)
{
    return atanh(fmax(fmin(match, CLOSEST_MATCH), -CLOSEST_MATCH));
}

static lr_match_norm find_norm(const search *self, size_t rows, float *scratch)
{
    size_t count = 0;
    for (size_t row = 0; row < rows; row++) {
        if (isfinite(self->matches[row])) {
            scratch[count++] = self->matches[row];
        }
    }
    lr_match_norm norm = {.median = count ? fmin(median_of(scratch, count), 1) : 0};
    double median = fisher(norm.median);
    /* The best of so many tries at white noise seldom passes this. */
    norm.beats_chance = median > sqrt(2 * log((double)self->lags) / (double)self->length);
    for (size_t i = 0; i < count; i++) {
        scratch[i] = (float)fabs(fisher(scratch[i]) - median);
    }
    /* A trace is unmatched if it lies four robust deviations below the others, and is also much
     * worse: 1 - r doubles, or a weak z halves. */
    double deviation = count ? 1.4826 * median_of(scratch, count) : 0;
    norm.least = tanh(median - fmax(4 * deviation, fmin(M_LN2, median) / 2));
    return norm;
}

/* Whole pairs, so that the same traces share a transform in a team of any size. */
static lr_range share_pairs(const lr_resources *resources, lr_range rows)
{
    lr_range pairs =
        lr_team_share(resources, (lr_range){0, lr_divide_up(lr_range_length(rows), 2)});
    return (lr_range){lr_min(rows.begin + 2 * pairs.begin, rows.end),
                      lr_min(rows.begin + 2 * pairs.end, rows.end)};
}

static search plan_search(const lr_shift_search *job)
{
    lr_range window = job->reference.window;
    size_t length = lr_range_length(window), samples = job->traces->columns;
    size_t earliest = lr_min(job->max_shift, window.begin + length / 2);
    size_t latest = lr_min(job->max_shift, samples - window.end + length / 2);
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

static lr_status run_search(search *self, lr_error *error)
{
    lr_status status = match_all(self, error);
    lr_correlator_free(&self->correlator);
    free(self->pattern);
    free(self->reference_moments);
    free(self->room);
    return status;
}

lr_status lr_find_shifts(const lr_shift_search *job, int32_t *shifts, float *matches,
                         lr_match_norm *norm, lr_error *error)
{
    size_t count = lr_range_length(job->rows);
    search self = plan_search(job);
    self.shifts = memset(shifts, 0, count * sizeof *shifts);
    self.matches = memset(matches, 0, count * sizeof *matches);
    LR_TRY(run_search(&self, error));
    LR_TRY(lr_team_unite(job->resources, shifts, count * sizeof *shifts, error));
    LR_TRY(lr_team_unite(job->resources, matches, count * sizeof *matches, error));
    *norm = find_norm(&self, count, matches + count);
    return lr_team_broadcast(job->resources, norm, sizeof *norm, error);
}

lr_status lr_find_pilot_shifts(const lr_shift_search *job, lr_pilot_shifts *pilot, lr_error *error)
{
    search self = plan_search(job);
    self.pilot_rows = pilot->rows;
    self.shifts = pilot->shifts;
    self.matches = pilot->matches;
    pilot->count = 0;
    LR_TRY(run_search(&self, error));
    float scratch[LR_PILOT_SHIFTS];
    pilot->count = self.chunk_row;
    pilot->norm = find_norm(&self, pilot->count, scratch);
    return LR_OK;
}
