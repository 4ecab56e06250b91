#include "stages/strays.h"

#include "base/chunks.h"
#include "base/error.h"
#include "base/findings.h"
#include "base/matrix.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "base/random.h"
#include "base/sizes.h"
#include "stages/wild.h"

#include <math.h>
#include <stdlib.h>

enum {
    PILOT_ROWS = 255,
    FEWEST_NARROWED = 64, /* among fewer values, chance alone makes a dense spot */
};

/* In widths of the densest half of the values, which is 1.35 deviations of normal noise. */
static const double CORE_REACH = 2;

/* In the same widths, from `count` values. Normal noise passes it at under one sample in 10^7. */
static double swollen_deviation(size_t count)
{
    return 1 + 128 / (double)count;
}

/* The first test. The width may be of few rows, and even of a faulty spell, so that it is too wide.
 * Normal noise has a deviation of 0.74 widths, and fails at a few samples in 100,000. */
static bool is_suspect(const lr_stray_search *search, size_t i)
{
    static const double LEAST = 0.44, GREATEST = 1.7;
    double step = lr_type_is_integer(search->traces->type);
    double width = search->widths[i], variance = search->variances[i];
    return variance > GREATEST * GREATEST * (width + step) * (width + step) ||
           variance < LEAST * LEAST * width * width;
}

static int compare_doubles(const void *a, const void *b)
{
    double left = *(const double *)a, right = *(const double *)b;
    return (left > right) - (left < right);
}

/* The converter's step, or next to nothing. 0 if all are equal. */
static double least_gap(const double *sorted, size_t count)
{
    double least = INFINITY;
    for (size_t i = 1; i < count; i++) {
        least = sorted[i] > sorted[i - 1] ? fmin(least, sorted[i] - sorted[i - 1]) : least;
    }
    return isfinite(least) ? least : 0;
}

/* Of those in `part`, the values near the densest half. */
static lr_range narrow(const double *sorted, lr_range part, double step, lr_core *core)
{
    size_t half = lr_range_length(part) / 2, best = part.begin;
    for (size_t i = part.begin; i + half < part.end; i++) {
        best = sorted[i + half] - sorted[i] < sorted[best + half] - sorted[best] ? i : best;
    }
    double reach = CORE_REACH * (sorted[best + half] - sorted[best] + step);
    double middle = sorted[best] / 2 + sorted[best + half] / 2;
    *core = (lr_core){middle - reach, middle + reach, 0, step};
    while (part.begin < best && sorted[part.begin] < core->low) {
        part.begin++;
    }
    while (part.end > best + half + 1 && sorted[part.end - 1] > core->high) {
        part.end--;
    }
    return part;
}

/* Strays widen the densest half, so it is sought again among the rest. */
static lr_core core_of(const double *sorted, size_t count)
{
    double step = least_gap(sorted, count), sum = 0;
    lr_core core;
    lr_range part = {0, count};
    size_t before;
    do {
        before = lr_range_length(part);
        part = narrow(sorted, part, step, &core);
    } while (lr_range_length(part) < before && lr_range_length(part) >= FEWEST_NARROWED);
    for (size_t i = part.begin; i < part.end; i++) {
        sum += sorted[i] - sorted[part.begin]; /* exact where all are equal */
    }
    core.mean = sorted[part.begin] + sum / (double)lr_range_length(part);
    return core;
}

static const lr_core EVERYTHING = {-INFINITY, INFINITY, 0, 0};

typedef struct {
    const lr_stray_search *search;
    const size_t *chosen; /* rising, and counted within the search's samples */
    size_t count;
    size_t rows;    /* so far */
    double *values; /* (rows, count) */
    lr_core *cores; /* of all the search's samples; EVERYTHING unless they are swollen */
} pilot;

static lr_status add_row(void *user, lr_matrix trace, size_t row, lr_error *error)
{
    (void)row, (void)error;
    pilot *self = user;
    double *values = self->values + self->rows++ * self->count;
    size_t size = lr_type_size(trace.type);
    for (size_t i = 0; i < self->count; i++) {
        lr_to_doubles((const char *)trace.data + (self->chosen[i] - self->chosen[0]) * size,
                      trace.type, 1, values + i);
    }
    return LR_OK;
}

static lr_status find_core(void *shared, size_t index, unsigned worker, lr_error *error)
{
    (void)worker, (void)error;
    const pilot *self = shared;
    double sorted[PILOT_ROWS] = {0};
    size_t count = 0;
    for (size_t row = 0; row < self->rows; row++) {
        sorted[count] = self->values[row * self->count + index];
        count += !isnan(sorted[count]);
    }
    self->cores[self->chosen[index]] = EVERYTHING;
    if (count >= LR_FEWEST_SCREENED) {
        qsort(sorted, count, sizeof *sorted, compare_doubles);
        lr_core core = core_of(sorted, count);
        double width = (core.high - core.low) / (2 * CORE_REACH);
        double deviation = sqrt(self->search->variances[self->chosen[index]]);
        if (width > 0 && deviation > swollen_deviation(count) * width) {
            self->cores[self->chosen[index]] = core;
        }
    }
    return LR_OK;
}

/* One row from each stretch of the set, at random, as faults may come in spells or periods. */
static lr_status fill_pilot(pilot *self, const lr_resources *resources, lr_error *error)
{
    lr_random random = {1};
    lr_range rows = self->search->rows;
    size_t first = self->search->samples.begin, count = lr_min(PILOT_ROWS, lr_range_length(rows));
    lr_range columns = {first + self->chosen[0], first + self->chosen[self->count - 1] + 1};
    for (size_t i = 0; i < count; i++) {
        lr_range stretch = lr_even_part(lr_range_length(rows), count, i);
        size_t row =
            rows.begin + stretch.begin + lr_random_below(&random, lr_range_length(stretch));
        LR_TRY(lr_read_chunks(self->search->traces, (lr_range){row, row + 1}, columns, 1, resources,
                              add_row, self, error));
    }
    return lr_parallel(resources, self->count, find_core, self, error);
}

/* Finds the cores of the suspects, or else of the others. Sets `any` if one is swollen. */
static lr_status examine(const lr_stray_search *search, bool suspects,
                         const lr_resources *resources, lr_core *cores, bool *any, lr_error *error)
{
    enum { BYTES = PILOT_ROWS * sizeof(double) + sizeof(size_t), MOST = 4096 };
    size_t samples = lr_range_length(search->samples);
    size_t room = lr_min(lr_min(samples, MOST), lr_max(1, lr_memory_limit(resources) / 4 / BYTES));
    size_t *chosen = lr_allocate(room, sizeof *chosen);
    double *values = lr_allocate(room, PILOT_ROWS * sizeof *values);
    lr_status status = chosen && values ? LR_OK : LR_OUT_OF_MEMORY(error);
    for (size_t next = 0; next < samples && status == LR_OK;) {
        pilot strip = {search, chosen, .values = values, .cores = cores};
        for (; next < samples && strip.count < room; next++) {
            if (is_suspect(search, next) == suspects) {
                chosen[strip.count++] = next;
            }
        }
        status = strip.count ? fill_pilot(&strip, resources, error) : LR_OK;
        for (size_t i = 0; i < strip.count && status == LR_OK; i++) {
            *any |= cores[chosen[i]].low != EVERYTHING.low;
        }
    }
    free(chosen);
    free(values);
    return status;
}

typedef struct {
    const lr_strays *strays;
    size_t first_column;
    double *out;
} transfer;

static lr_status convert(void *user, lr_matrix chunk, size_t first_row, lr_error *error)
{
    (void)first_row, (void)error;
    transfer *self = user;
    const lr_strays *strays = self->strays;
    lr_range used = lr_range_within(strays->samples, self->first_column, chunk.columns);
    for (size_t row = 0; row < chunk.rows; row++, self->out += chunk.columns) {
        lr_to_doubles(lr_matrix_row(chunk, row), chunk.type, chunk.columns, self->out);
        for (size_t i = used.begin; i < used.end; i++) {
            lr_core core = strays->cores[self->first_column + i - strays->samples.begin];
            bool is_stray = self->out[i] < core.low || self->out[i] > core.high;
            double replaced = is_stray ? core.mean : self->out[i];
            self->out[i] = strays->gives_marks ? is_stray : replaced;
        }
    }
    return LR_OK;
}

static lr_status read_converted(lr_source *source, lr_range rows, lr_range columns, void *out,
                                lr_error *error)
{
    const lr_strays *self = (const lr_strays *)source;
    return lr_read_chunks(self->inner, rows, columns,
                          lr_chunk_rows(self->inner, lr_range_length(columns)), NULL, convert,
                          &(transfer){self, columns.begin, out}, error);
}

lr_status lr_strays_find(const lr_stray_search *search, const lr_resources *resources,
                         lr_strays *strays, lr_error *error)
{
    lr_source *inner = search->traces;
    *strays =
        (lr_strays){{inner->name, LR_F64, inner->rows, inner->columns, .read = read_converted},
                    inner,
                    search->samples,
                    .cores = lr_allocate(lr_range_length(search->samples), sizeof(lr_core))};
    bool any = false;
    LR_TRY(strays->cores ? examine(search, true, resources, strays->cores, &any, error)
                         : LR_OUT_OF_MEMORY(error));
    LR_TRY(any ? examine(search, false, resources, strays->cores, &any, error) : LR_OK);
    for (size_t i = 0; any && i < lr_range_length(search->samples); i++) {
        if (strays->cores[i].low != EVERYTHING.low) {
            lr_findings_add(&strays->swollen, search->samples.begin + i);
        }
    }
    return LR_OK;
}

void lr_strays_centre(lr_strays *strays, const double *means, const double *shares)
{
    for (size_t i = 0; i < lr_range_length(strays->samples); i++) {
        lr_core *core = &strays->cores[i];
        if (shares[i] > 0 && shares[i] < 1) {
            double reach = (core->high - core->low) / 2;
            double mean = core->mean + (means[i] - core->mean) / (1 - shares[i]);
            *core = (lr_core){mean - reach, mean + reach, mean, core->step};
        }
    }
}
