#include "stages/quartiles.h"

#include "base/chunks.h"
#include "base/error.h"
#include "base/findings.h"
#include "base/matrix.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "base/sizes.h"
#include "kernels/kernels.h"

#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum { PILOT_ROWS = LR_MOST_SORTED - 1, SORTED_COLUMNS = 64 };

static lr_type type_of_bounds(lr_type type)
{
    return lr_kernels_take(type) ? type : LR_F64;
}

size_t lr_bounds_bytes(lr_type type, size_t columns)
{
    return lr_size_multiply(columns, 2 * lr_type_size(type_of_bounds(type)));
}

size_t lr_bounds_load(const lr_bounds *bounds, size_t column, double *lows, double *highs)
{
    size_t count = lr_min(LR_BOUNDS_AT_ONCE, bounds->columns.end - column);
    size_t offset = (column - bounds->columns.begin) * lr_type_size(bounds->type);
    lr_to_doubles(bounds->lows + offset, bounds->type, count, lows);
    lr_to_doubles(bounds->highs + offset, bounds->type, count, highs);
    return count;
}

void lr_bounds_store(lr_bounds *bounds, size_t column, size_t count, const double *lows,
                     const double *highs)
{
    size_t offset = (column - bounds->columns.begin) * lr_type_size(bounds->type);
    lr_from_doubles(lows, count, bounds->type, bounds->lows + offset);
    lr_from_doubles(highs, count, bounds->type, bounds->highs + offset);
}

typedef struct {
    lr_quartiles *found;
    const lr_resources *resources;
    lr_kernels kernels;
    lr_matrix block;
    size_t first; /* the block's column */
    /* Over the columns that vary. */
    _Atomic double step, least, negated_greatest;
} pilot;

static void lower(_Atomic double *least, double value)
{
    double before = *least;
    while (value < before && !atomic_compare_exchange_weak(least, &before, value)) {
    }
}

static void note_column(pilot *self, const lr_panel *sorted, size_t lane, double spread)
{
    size_t count = self->block.rows;
    if (sorted[0].lane[lane] == sorted[count - 1].lane[lane]) {
        return;
    }
    lower(&self->least, sorted[0].lane[lane]);
    lower(&self->negated_greatest, -sorted[count - 1].lane[lane]);
    lower(&self->step, spread > 0 ? spread : INFINITY);
    for (size_t row = 1; spread == 0 && row < count; row++) {
        double step = sorted[row].lane[lane] - sorted[row - 1].lane[lane];
        lower(&self->step, step > 0 ? step : INFINITY);
    }
}

/* The narrowest of a few halves, which unlike the middle one may leave out many faulty values. */
static void note_widths(const lr_panel *sorted, size_t count, size_t lanes, float *widths)
{
    enum { STEPS = 4 };
    size_t half = count / 2;
    float least[LR_PANEL];
    for (size_t i = 0; i < LR_PANEL; i++) {
        double narrowest = INFINITY;
        for (size_t step = 0; step <= STEPS; step++) {
            const lr_panel *low = sorted + step * (count - 1 - half) / STEPS;
            double width = low[half].lane[i] - low->lane[i];
            narrowest = narrowest < width ? narrowest : width;
        }
        least[i] = (float)narrowest;
    }
    memcpy(widths, least, lanes * sizeof *widths);
}

static void add_panel(pilot *self, lr_panel *rows, size_t column, size_t width)
{
    size_t count = self->block.rows;
    self->kernels.sort_panels(rows, count);
    const double *low = rows[count / 4].lane, *high = rows[count - 1 - count / 4].lane;
    lr_bounds *bounds = &self->found->bounds;
    lr_bounds_store(bounds, self->first + column, width, low, high);
    note_widths(rows, count, width,
                self->found->widths + (self->first + column - bounds->columns.begin));
    for (size_t i = 0; i < width; i++) {
        note_column(self, rows, i, high[i] - low[i]);
    }
}

static lr_status add_piece(void *shared, size_t index, unsigned worker, lr_error *error)
{
    (void)worker, (void)error;
    pilot *self = shared;
    lr_matrix block = self->block;
    size_t first = index * SORTED_COLUMNS, width = lr_min(SORTED_COLUMNS, block.columns - first);
    size_t size = lr_type_size(block.type);
    lr_panel rows[SORTED_COLUMNS / LR_PANEL][PILOT_ROWS];
    double values[SORTED_COLUMNS] = {0};
    for (size_t row = 0; row < block.rows; row++) {
        const char *samples = (const char *)lr_matrix_row(block, row) + first * size;
        lr_prefetch_later(samples, 2 * SORTED_COLUMNS * size);
        lr_prefetch_later(samples, 2 * SORTED_COLUMNS * size + LR_LINE);
        lr_to_doubles(samples, block.type, width, values);
        for (size_t i = 0; !lr_type_is_integer(block.type) && i < SORTED_COLUMNS; i++) {
            values[i] = isfinite(values[i]) ? values[i] : 0; /* for the job to refuse */
        }
        for (size_t panel = 0; panel < LR_COUNT_OF(rows); panel++) {
            memcpy(&rows[panel][row], values + panel * LR_PANEL, sizeof(lr_panel));
        }
    }
    for (size_t lane = 0; lane < width; lane += LR_PANEL) {
        add_panel(self, rows[lane / LR_PANEL], first + lane, lr_min(LR_PANEL, width - lane));
    }
    return LR_OK;
}

static lr_status add_columns(void *user, lr_matrix block, size_t first_row, lr_error *error)
{
    (void)first_row;
    pilot *self = user;
    self->block = block;
    LR_TRY(lr_parallel(self->resources, lr_divide_up(block.columns, SORTED_COLUMNS), add_piece,
                       self, error));
    self->first += block.columns;
    return LR_OK;
}

/* A sample is saturated if it is mostly at an end of the range of those that vary. Beyond that
 * range, it is so only amid such samples and unless it is 0: else it may be a header or padding. */
static void find_saturated(const pilot *self, lr_quartiles *found)
{
    lr_range columns = found->bounds.columns;
    double least = self->least, greatest = -self->negated_greatest;
    lr_findings so_far = {0};
    bool begun = false;
    for (size_t first = columns.begin; first < columns.end; first += LR_BOUNDS_AT_ONCE) {
        double lows[LR_BOUNDS_AT_ONCE], highs[LR_BOUNDS_AT_ONCE];
        size_t count = lr_bounds_load(&found->bounds, first, lows, highs);
        for (size_t i = 0; i < count; i++) {
            double value = lows[i], spread = highs[i] - value;
            bool at_end = spread == 0 && (value == least || value == greatest);
            if (at_end ||
                (spread == 0 && begun && value != 0 && (value < least || value > greatest))) {
                lr_findings_add(&so_far, first + i);
            }
            begun |= at_end || spread > 0;
            if ((at_end || spread > 0) && so_far.count > found->saturated.count) {
                found->saturated = so_far;
            }
        }
    }
}

static lr_status measure(lr_source *traces, lr_range rows, lr_range columns,
                         const lr_resources *resources, lr_quartiles *found, lr_error *error)
{
    size_t bytes = lr_bounds_bytes(traces->type, lr_range_length(columns));
    char *room = lr_allocate(bytes, 1);
    *found = (lr_quartiles){.bounds = {columns, type_of_bounds(traces->type), .lows = room},
                            .widths = lr_allocate(lr_range_length(columns), sizeof(float))};
    if (!room || !found->widths) {
        return LR_OUT_OF_MEMORY(error);
    }
    found->bounds.highs = room + bytes / 2;
    size_t count = lr_range_length(rows);
    size_t step = lr_max(1, lr_memory_limit(resources) / 8 / count / sizeof(double));
    pilot self = {found,
                  resources,
                  lr_kernels_in_use(),
                  .first = columns.begin,
                  .step = INFINITY,
                  .least = INFINITY,
                  .negated_greatest = INFINITY};
    for (size_t column = columns.begin; column < columns.end; column += step) {
        LR_TRY(lr_read_chunks(traces, rows, (lr_range){column, lr_min(column + step, columns.end)},
                              count, resources, add_columns, &self, error));
    }
    find_saturated(&self, found);
    found->step = isfinite(self.step) ? self.step : 0;
    return LR_OK;
}

/* Rounded up by at most a quarter: the leading bits of positive doubles are in their order. */
static double median_spread(const lr_bounds *bounds)
{
    enum { SHIFT = 50 };
    uint32_t counts[1 << (63 - SHIFT)] = {0};
    for (size_t first = bounds->columns.begin; first < bounds->columns.end;
         first += LR_BOUNDS_AT_ONCE) {
        double lows[LR_BOUNDS_AT_ONCE], highs[LR_BOUNDS_AT_ONCE];
        for (size_t i = 0, count = lr_bounds_load(bounds, first, lows, highs); i < count; i++) {
            double spread = fabs(highs[i] - lows[i]);
            uint64_t bits;
            memcpy(&bits, &spread, sizeof bits);
            counts[bits >> SHIFT]++;
        }
    }
    uint64_t bits = 0;
    for (size_t below = 0; 2 * below < lr_range_length(bounds->columns);
         bits += (uint64_t)1 << SHIFT) {
        below += counts[bits >> SHIFT];
    }
    double median;
    memcpy(&median, &bits, sizeof median);
    return median;
}

void lr_quartiles_free(lr_quartiles *quartiles)
{
    free(quartiles->bounds.lows);
    free(quartiles->widths);
}

static double distance(const double *a, const double *b, size_t count)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++) {
        sum += fabs(a[i] - b[i]);
    }
    return sum;
}

/* A warm-up or a faulty spell may spoil one run of traces, so of three, that nearest to the other
 * two is taken. A few samples are enough to tell. */
static lr_status choose_rows(lr_source *traces, lr_range *rows, lr_range columns,
                             const lr_resources *resources, lr_error *error)
{
    enum { RUNS = 3, FARTHEST_APART = 4096 };
    size_t count = lr_min(PILOT_ROWS, lr_range_length(*rows)), first = rows->begin;
    size_t apart = lr_min((lr_range_length(*rows) - count) / RUNS, FARTHEST_APART);
    size_t width = lr_min(LR_BOUNDS_AT_ONCE, lr_range_length(columns));
    columns.begin += (lr_range_length(columns) - width) / 2;
    columns.end = columns.begin + width;
    *rows = (lr_range){first, first + count};
    double quartiles[RUNS][2 * LR_BOUNDS_AT_ONCE], widest = 0;
    for (size_t run = 0; run < RUNS; run++) {
        lr_quartiles probe;
        lr_range part = {first + run * apart, first + run * apart + count};
        lr_status status = measure(traces, part, columns, resources, &probe, error);
        if (status == LR_OK) {
            lr_bounds_load(&probe.bounds, columns.begin, quartiles[run], quartiles[run] + width);
        }
        lr_quartiles_free(&probe);
        LR_TRY(status);
    }
    for (size_t run = 0; run < RUNS; run++) { /* it is opposite the triangle's longest side */
        double side = distance(quartiles[(run + 1) % RUNS], quartiles[(run + 2) % RUNS], 2 * width);
        if (side > widest) {
            widest = side;
            *rows = (lr_range){first + run * apart, first + run * apart + count};
        }
    }
    return LR_OK;
}

lr_status lr_quartiles_measure(lr_source *traces, lr_range rows, lr_range columns,
                               const lr_resources *resources, lr_quartiles *found, lr_error *error)
{
    *found = (lr_quartiles){0};
    LR_TRY(choose_rows(traces, &rows, columns, resources, error));
    LR_TRY(measure(traces, rows, columns, resources, found, error));
    found->median_spread = median_spread(&found->bounds);
    return LR_OK;
}
