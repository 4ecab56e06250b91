#include "signal/limits.h"

#include "base/error.h"
#include "base/matrix.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "base/sizes.h"
#include "signal/chunks.h"

#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum {
    PILOT_ROWS = LR_MOST_SORTED - 1,
    REACH = 7, /* distances between the quartiles: 9.4 standard deviations of normal noise */
    PIECE = 256,
    SORTED_COLUMNS = 64,
};

static lr_type type_of_limits(lr_type type)
{
    return lr_kernels_take(type) ? type : LR_F64;
}

size_t lr_limits_bytes(lr_type type, size_t columns)
{
    return lr_size_multiply(columns, 2 * lr_type_size(type_of_limits(type)));
}

/* Until they are widened, the limits hold the quartiles. */
typedef struct {
    lr_limits *limits;
    const lr_resources *resources;
    lr_matrix block;
    size_t first;        /* the block's column, from the limits' first */
    _Atomic double step; /* the least difference between values where the quartiles are equal */
} pilot;

static void note_steps(pilot *self, const lr_panel *sorted, size_t lane)
{
    for (size_t row = 1; row < self->block.rows; row++) {
        double step = sorted[row].lane[lane] - sorted[row - 1].lane[lane], least = self->step;
        while (step > 0 && step < least &&
               !atomic_compare_exchange_weak(&self->step, &least, step)) {
        }
    }
}

static void add_panel(pilot *self, lr_panel *rows, size_t column, size_t width)
{
    lr_limits *limits = self->limits;
    size_t count = self->block.rows, offset = (self->first + column) * lr_type_size(limits->type);
    limits->kernels.sort_panels(rows, count);
    const double *low = rows[count / 4].lane, *high = rows[count - 1 - count / 4].lane;
    lr_from_doubles(low, width, limits->type, limits->lows + offset);
    lr_from_doubles(high, width, limits->type, limits->highs + offset);
    for (size_t i = 0; i < width; i++) {
        if (high[i] == low[i]) {
            note_steps(self, rows, i);
        }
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

/* Returns how many there are, which is at most PIECE. */
static size_t load_limits(const lr_limits *limits, size_t first, double *lows, double *highs)
{
    size_t width = lr_min(PIECE, lr_range_length(limits->columns) - first);
    lr_to_doubles(limits->lows + first * lr_type_size(limits->type), limits->type, width, lows);
    lr_to_doubles(limits->highs + first * lr_type_size(limits->type), limits->type, width, highs);
    return width;
}

/* A sample's own spread is uncertain, so none is taken as less than the mean. Where the noise is
 * below the converter's step, even that is near 0. */
static double least_spread(const lr_limits *limits, double step)
{
    size_t columns = lr_range_length(limits->columns);
    double sum = 0;
    for (size_t first = 0; first < columns; first += PIECE) {
        double lows[PIECE], highs[PIECE];
        for (size_t i = 0, width = load_limits(limits, first, lows, highs); i < width; i++) {
            double spread = highs[i] - lows[i];
            sum += spread;
            step = spread > 0 && spread < step ? spread : step;
        }
    }
    return fmax(sum / (double)columns, isfinite(step) ? step : 0);
}

/* Returns whether any value of the type lies beyond them. */
static bool widen(lr_limits *limits)
{
    size_t size = lr_type_size(limits->type), columns = lr_range_length(limits->columns);
    double ends[] = {-INFINITY, INFINITY}, stored[2];
    lr_from_doubles(ends, 2, limits->type, stored);
    lr_to_doubles(stored, limits->type, 2, ends);
    bool any = false;
    for (size_t first = 0; first < columns; first += PIECE) {
        double lows[PIECE], highs[PIECE];
        size_t width = load_limits(limits, first, lows, highs);
        for (size_t i = 0; i < width; i++) {
            double middle = (lows[i] + highs[i]) / 2, reach = REACH * (highs[i] - lows[i]);
            reach = reach > limits->least_reach ? reach : limits->least_reach;
            lows[i] = middle - reach;
            highs[i] = middle + reach;
            any |= lows[i] > ends[0] || highs[i] < ends[1];
        }
        lr_from_doubles(lows, width, limits->type, limits->lows + first * size);
        lr_from_doubles(highs, width, limits->type, limits->highs + first * size);
    }
    return any;
}

lr_status lr_limits_measure(lr_source *traces, lr_range rows, lr_range columns,
                            const lr_resources *resources, lr_limits *limits, lr_error *error)
{
    size_t bytes = lr_limits_bytes(traces->type, lr_range_length(columns));
    char *room = lr_allocate(bytes, 1);
    *limits = (lr_limits){lr_kernels_in_use(), columns, type_of_limits(traces->type), .lows = room};
    if (!room) {
        return LR_OUT_OF_MEMORY(error);
    }
    limits->highs = room + bytes / 2;
    size_t count = lr_min(PILOT_ROWS, lr_range_length(rows));
    size_t step = lr_max(1, lr_memory_limit(resources) / 8 / count / sizeof(double));
    pilot first = {limits, resources, .step = INFINITY};
    for (size_t column = columns.begin; column < columns.end; column += step) {
        LR_TRY(lr_read_chunks(traces, (lr_range){rows.begin, rows.begin + count},
                              (lr_range){column, lr_min(column + step, columns.end)}, count,
                              resources, add_columns, &first, error));
    }
    limits->least_reach = REACH * least_spread(limits, first.step);
    if (!(limits->least_reach > 0) || !widen(limits)) {
        lr_limits_free(limits);
    }
    return LR_OK;
}

void lr_limits_free(lr_limits *limits)
{
    free(limits->lows);
    limits->lows = limits->highs = NULL;
}

bool lr_limits_hold(const lr_limits *limits, size_t first_column, size_t count, const double *least,
                    const double *greatest)
{
    double lows[PIECE], highs[PIECE];
    load_limits(limits, first_column - limits->columns.begin, lows, highs);
    bool hold = true;
    for (size_t i = 0; i < count; i++) {
        hold &= least[i] >= lows[i] && greatest[i] <= highs[i];
    }
    return hold;
}

static bool any_outside(const lr_limits *limits, lr_matrix block, size_t first_column)
{
    size_t offset = (first_column - limits->columns.begin) * lr_type_size(limits->type);
    return block.type != limits->type ||
           limits->kernels.any_outside(block, limits->lows + offset, limits->highs + offset);
}

static void visit_piece(const lr_limits *limits, lr_matrix piece, size_t row, size_t first_column,
                        lr_far_visitor *visit, void *user)
{
    double values[PIECE], lows[PIECE], highs[PIECE];
    lr_to_doubles(piece.data, piece.type, piece.columns, values);
    if (!any_outside(limits,
                     piece.type == limits->type ? piece
                                                : lr_matrix_dense(values, LR_F64, 1, piece.columns),
                     first_column)) {
        return;
    }
    load_limits(limits, first_column - limits->columns.begin, lows, highs);
    for (size_t i = 0; i < piece.columns; i++) {
        if ((values[i] < lows[i] || values[i] > highs[i]) && isfinite(values[i])) {
            double reach = fmax((highs[i] - lows[i]) / 2, limits->least_reach);
            double distance = 1 + fmax(lows[i] - values[i], values[i] - highs[i]) / reach;
            visit(user, row, first_column + i, distance * distance);
        }
    }
}

void lr_limits_visit_far(const lr_limits *limits, lr_matrix block, size_t first_row,
                         size_t first_column, lr_far_visitor *visit, void *user)
{
    for (size_t begin = 0; begin < block.rows; begin += LR_SCREENED_ROWS) {
        lr_range rows = {begin, lr_min(begin + LR_SCREENED_ROWS, block.rows)};
        if (!any_outside(limits, lr_matrix_rows(block, rows), first_column)) {
            continue;
        }
        for (size_t row = rows.begin; row < rows.end; row++) {
            for (size_t first = 0; first < block.columns; first += PIECE) {
                lr_range columns = {first, lr_min(first + PIECE, block.columns)};
                visit_piece(limits, lr_matrix_block(block, (lr_range){row, row + 1}, columns),
                            first_row + row, first_column + first, visit, user);
            }
        }
    }
}
