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

bool lr_limits_exceeded(const lr_limits *limits, lr_matrix block, size_t first)
{
    const lr_bounds *bounds = &limits->bounds;
    size_t offset = first * lr_type_size(bounds->type);
    return bounds->lows &&
           limits->kernels.any_outside(block, bounds->lows + offset, bounds->highs + offset);
}

void lr_limits_visit_outliers(const lr_limits *limits, lr_matrix trace, lr_outlier_visitor *visit,
                              void *user)
{
    for (size_t first = 0; first < trace.columns; first += PIECE) {
        lr_matrix piece = lr_matrix_block(trace, (lr_range){0, 1},
                                          (lr_range){first, lr_min(first + PIECE, trace.columns)});
        if (!lr_limits_exceeded(limits, piece, first)) {
            continue;
        }
        size_t column = limits->bounds.columns.begin + first;
        double values[PIECE], lows[PIECE], highs[PIECE];
        lr_to_doubles(piece.data, piece.type, piece.columns, values);
        lr_bounds_load(&limits->bounds, column, lows, highs);
        for (size_t i = 0; i < piece.columns; i++) {
            if ((values[i] < lows[i] || values[i] > highs[i]) && isfinite(values[i])) {
                double reach = fmax((highs[i] - lows[i]) / 2, limits->least_reach);
                double distance = 1 + fmax(lows[i] - values[i], values[i] - highs[i]) / reach;
                visit(user, column + i, distance * distance);
            }
        }
    }
}
