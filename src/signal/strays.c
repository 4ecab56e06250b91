#include "signal/strays.h"

#include "base/error.h"
#include "base/matrix.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "base/random.h"
#include "base/sizes.h"
#include "signal/chunks.h"
#include "signal/wild.h"

#include <math.h>
#include <stdlib.h>

enum {
    PILOT_ROWS = 255,
    FEWEST_NARROWED = 64, /* among fewer values, chance alone makes a dense spot */
};

/* In widths of the densest half of the values, which is 1.35 deviations of normal noise. */
static const double CORE_REACH = 2, SWOLLEN_DEVIATION = 1.5;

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
    *core = (lr_core){middle - reach, middle + reach, 0};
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

typedef struct {
    lr_source *source;
    lr_range columns;
    size_t rows;    /* so far */
    double *values; /* (rows, columns) */
    lr_core *cores; /* of these columns */
} pilot;

static lr_status add_row(void *user, lr_matrix trace, size_t row, lr_error *error)
{
    pilot *self = user;
    lr_to_doubles(trace.data, trace.type, trace.columns,
                  self->values + self->rows++ * trace.columns);
    return lr_chunk_check(self->source, trace, row, self->columns.begin, 1, error);
}

static lr_status find_core(void *shared, size_t column, unsigned worker, lr_error *error)
{
    (void)worker, (void)error;
    const pilot *self = shared;
    double sorted[PILOT_ROWS] = {0};
    for (size_t row = 0; row < self->rows; row++) {
        sorted[row] = self->values[row * lr_range_length(self->columns) + column];
    }
    qsort(sorted, self->rows, sizeof *sorted, compare_doubles);
    self->cores[column] = core_of(sorted, self->rows);
    return LR_OK;
}

/* One row from each stretch of the set, at random, as faults may come in spells or periods. */
static lr_status fill_pilot(pilot *self, lr_range rows, const lr_resources *resources,
                            lr_error *error)
{
    lr_random random = {1};
    size_t count = lr_min(PILOT_ROWS, lr_range_length(rows));
    for (size_t i = 0; i < count; i++) {
        lr_range stretch = lr_even_part(lr_range_length(rows), count, i);
        size_t row =
            rows.begin + stretch.begin + lr_random_below(&random, lr_range_length(stretch));
        LR_TRY(lr_read_chunks(self->source, (lr_range){row, row + 1}, self->columns, 1, resources,
                              add_row, self, error));
    }
    return lr_parallel(resources, lr_range_length(self->columns), find_core, self, error);
}

static lr_status find_cores(lr_strays *self, lr_range rows, const lr_resources *resources,
                            lr_error *error)
{
    size_t count = lr_range_length(self->samples), column_bytes = PILOT_ROWS * sizeof(double);
    size_t step = lr_min(count, lr_max(1, lr_memory_limit(resources) / 2 / column_bytes));
    double *values = lr_allocate(step, column_bytes);
    lr_status status = values ? LR_OK : LR_OUT_OF_MEMORY(error);
    for (size_t first = 0; first < count && status == LR_OK; first += step) {
        lr_range columns = {self->samples.begin + first,
                            self->samples.begin + lr_min(first + step, count)};
        pilot strip = {self->inner, columns, 0, values, self->cores + first};
        status = fill_pilot(&strip, rows, resources, error);
    }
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
            double value = self->out[i];
            if (strays->gives_squares) {
                self->out[i] = (value - core.mean) * (value - core.mean);
            } else if (value < core.low || value > core.high) {
                self->out[i] = core.mean;
            }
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

/* Goes by every row, since one glitch can swell a sample. The others' cores lose their ends. */
static lr_status find_swollen(lr_strays *self, lr_range rows, const lr_resources *resources,
                              lr_error *error)
{
    size_t count = lr_range_length(self->samples);
    double *variances = lr_allocate(count, sizeof *variances);
    if (!variances) {
        return LR_OUT_OF_MEMORY(error);
    }
    lr_strays squares = *self;
    squares.gives_squares = true;
    lr_status status =
        lr_column_means(&squares.source, rows, self->samples, false, resources, variances, error);
    for (size_t i = 0; i < count && status == LR_OK; i++) {
        lr_core *core = &self->cores[i];
        double width = (core->high - core->low) / (2 * CORE_REACH);
        bool swollen = width > 0 && sqrt(variances[i]) > SWOLLEN_DEVIATION * width;
        *core = swollen ? *core : (lr_core){-INFINITY, INFINITY, 0};
        self->swollen += swollen;
    }
    free(variances);
    return status;
}

size_t lr_strays_bytes(lr_range samples)
{
    /* A core, a variance, and for a while the sums and the row that make it. */
    return lr_size_multiply(lr_range_length(samples), sizeof(lr_core) + 5 * sizeof(double));
}

lr_status lr_strays_find(lr_source *inner, lr_range rows, lr_range samples,
                         const lr_resources *resources, lr_strays *strays, lr_error *error)
{
    *strays =
        (lr_strays){{inner->name, LR_F64, inner->rows, inner->columns, .read = read_converted},
                    inner,
                    .samples = samples};
    if (lr_range_length(rows) < LR_FEWEST_SCREENED) {
        return LR_OK;
    }
    strays->cores = lr_allocate(lr_range_length(samples), sizeof *strays->cores);
    if (!strays->cores) {
        return LR_OUT_OF_MEMORY(error);
    }
    LR_TRY(find_cores(strays, rows, resources, error));
    return find_swollen(strays, rows, resources, error);
}
