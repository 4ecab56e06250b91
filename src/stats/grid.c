#include "stats/grid.h"

#include "base/sort.h"

#include <math.h>

/* The least gap gives each sample a number of steps from the middle one. The line through those is
 * then far more exact than the gap. */
static lr_coding fit_line(const double *sorted, size_t count, double gap)
{
    double middle = sorted[count / 2], steps = 0, rises = 0, squares = 0, products = 0;
    for (size_t i = 0; i < count; i++) {
        double rise = sorted[i] - middle, step = rint(rise / gap);
        steps += step;
        rises += rise;
        squares += step * step;
        products += step * rise;
    }
    double mean = steps / (double)count;
    double unit = (products - mean * rises) / (squares - mean * steps);
    return (lr_coding){.unit = unit, .low = middle + (rises / (double)count - mean * unit)};
}

static bool holds(lr_coding coding, const double *samples, size_t count)
{
    bool all = true;
    for (size_t i = 0; i < count; i++) {
        all &= lr_coding_holds(coding, rint((samples[i] - coding.low) / coding.unit), samples[i]);
    }
    return all;
}

bool lr_grid_fit(double *samples, size_t count, lr_coding *coding)
{
    lr_sort_doubles(samples, count);
    /* Eight steps of float32 allow for rounding a product and a sum, in the scope and here. */
    const double share = 0x1p-20;
    double greatest = fmax(-samples[0], samples[count - 1]), gap = INFINITY;
    for (size_t i = 1; i < count; i++) {
        gap = samples[i] > samples[i - 1] ? fmin(gap, samples[i] - samples[i - 1]) : gap;
    }
    /* On a finer grid than this, any samples would lie. */
    if (!(gap > 16 * share * greatest && gap >= LR_LEAST_UNIT && greatest <= 1 / LR_LEAST_UNIT) ||
        isinf(gap)) {
        return false;
    }
    /* The gap's own rounding adds up over many steps, so the first line is only a better gap. */
    *coding = fit_line(samples + count / 4, count / 2, gap);
    *coding = fit_line(samples, count, coding->unit > 0 ? coding->unit : gap);
    coding->unit = (float)coding->unit; /* so that a double holds its product with a tile's sum */
    coding->rounding.share = share;
    /* Much smaller samples elsewhere in the trace must not pass for a level at 0. So a grid that
     * has one allows each sample only the rounding of its own size. */
    lr_coding through_zero = *coding;
    through_zero.low = 0;
    if (holds(through_zero, samples, count)) {
        *coding = through_zero;
        return true;
    }
    coding->rounding.least = share * greatest;
    return holds(*coding, samples, count) &&
           !lr_coding_holds(*coding, rint(-coding->low / coding->unit), 0);
}
