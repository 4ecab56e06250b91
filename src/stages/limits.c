#include "stages/limits.h"

#include "base/matrix.h"
#include "base/sizes.h"

#include <math.h>
#include <stdlib.h>

enum {
    REACH = 7, /* distances between the quartiles: 9.4 standard deviations of normal noise */
    PIECE = LR_BOUNDS_AT_ONCE,
};

/* Returns whether any value of the type lies beyond them. */
static bool widen(lr_bounds *bounds, double least_reach)
{
    double ends[] = {-INFINITY, INFINITY}, stored[2];
    lr_from_doubles(ends, 2, bounds->type, stored);
    lr_to_doubles(stored, bounds->type, 2, ends);
    bool any = false;
    for (size_t first = bounds->columns.begin; first < bounds->columns.end; first += PIECE) {
        double lows[PIECE], highs[PIECE];
        size_t width = lr_bounds_load(bounds, first, lows, highs);
        for (size_t i = 0; i < width; i++) {
            double middle = (lows[i] + highs[i]) / 2, reach = REACH * (highs[i] - lows[i]);
            reach = reach > least_reach ? reach : least_reach;
            lows[i] = middle - reach;
            highs[i] = middle + reach;
            any |= lows[i] > ends[0] || highs[i] < ends[1];
        }
        lr_bounds_store(bounds, first, width, lows, highs);
    }
    return any;
}

lr_limits lr_limits_from(const lr_quartiles *quartiles)
{
    /* A sample's own spread is uncertain, and is 0 if the noise is below the converter's step. */
    lr_limits limits = {lr_kernels_in_use(), quartiles->bounds,
                        REACH * fmax(quartiles->median_spread, quartiles->step)};
    if (quartiles->step == 0 || !widen(&limits.bounds, limits.least_reach)) {
        lr_limits_free(&limits);
    }
    return limits;
}

void lr_limits_free(lr_limits *limits)
{
    free(limits->bounds.lows);
    limits->bounds.lows = limits->bounds.highs = NULL;
}

bool lr_limits_hold(const lr_limits *limits, size_t first_column, size_t count, const double *least,
                    const double *greatest)
{
    double lows[PIECE], highs[PIECE];
    lr_bounds_load(&limits->bounds, first_column, lows, highs);
    bool hold = true;
    for (size_t i = 0; i < count; i++) {
        hold &= least[i] >= lows[i] && greatest[i] <= highs[i];
    }
    return hold;
}

static bool any_outside(const lr_limits *limits, lr_matrix block, size_t first_column)
{
    size_t offset =
        (first_column - limits->bounds.columns.begin) * lr_type_size(limits->bounds.type);
    return block.type != limits->bounds.type ||
           limits->kernels.any_outside(block, limits->bounds.lows + offset,
                                       limits->bounds.highs + offset);
}

static void visit_piece(const lr_limits *limits, lr_matrix piece, size_t row, size_t first_column,
                        lr_far_visitor *visit, void *user)
{
    double values[PIECE], lows[PIECE], highs[PIECE];
    lr_to_doubles(piece.data, piece.type, piece.columns, values);
    if (!any_outside(limits,
                     piece.type == limits->bounds.type
                         ? piece
                         : lr_matrix_dense(values, LR_F64, 1, piece.columns),
                     first_column)) {
        return;
    }
    lr_bounds_load(&limits->bounds, first_column, lows, highs);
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
