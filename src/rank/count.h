/* Bounds on a number of keys, which may pass the range of a double.
 *
 * The arithmetic rounds to nearest. Its user counts the roundings that any one term has been
 * through, and lr_count_log2_down() and _up() move the result outwards by that much. This is sound
 * because every sum has terms of one sign. Whole numbers below 2^53 are never rounded. */
#ifndef LR_RANK_COUNT_H
#define LR_RANK_COUNT_H

#include <leakrank/base.h>

/* Both bounds are in units of 2^(LR_COUNT_BITS * scale). Operands stay below LR_COUNT_UNIT, so that
 * their product fits. `upper` of a running total is at most 2^LR_COUNT_WIDEST_GAP times `lower`, so
 * that one scale serves both. */
typedef struct {
    double lower, upper;
    int64_t scale;
} lr_count;

#define LR_COUNT_BITS 480
#define LR_COUNT_UNIT 0x1p480
#define LR_COUNT_WIDEST_GAP 64

static inline lr_count lr_count_of(size_t keys)
{
    return (lr_count){(double)keys, (double)keys, 0};
}

/* For a scale no lower than the count's own. Two scales up, the count is below 2^-400 of any total
 * that has that scale, which is far less than one rounding. */
static inline lr_count lr_count_at_scale(lr_count count, int64_t scale)
{
    if (count.scale == scale) {
        return count;
    }
    double factor = scale - count.scale == 1 ? 1 / LR_COUNT_UNIT : 0;
    return (lr_count){count.lower * factor, count.upper * factor, scale};
}

/* For a count below the square of LR_COUNT_UNIT. */
static inline lr_count lr_count_normalised(lr_count count)
{
    return count.upper < LR_COUNT_UNIT ? count : lr_count_at_scale(count, count.scale + 1);
}

static inline lr_count lr_count_add(lr_count a, lr_count b)
{
    if (a.scale < b.scale) {
        a = lr_count_at_scale(a, b.scale);
    } else {
        b = lr_count_at_scale(b, a.scale);
    }
    return lr_count_normalised((lr_count){a.lower + b.lower, a.upper + b.upper, a.scale});
}

static inline lr_count lr_count_multiply(lr_count a, lr_count b)
{
    return lr_count_normalised((lr_count){a.lower * b.lower, a.upper * b.upper, a.scale + b.scale});
}

/* How much each bound of a running total has risen. */
static inline lr_count lr_count_rise(lr_count before, lr_count after)
{
    before = lr_count_at_scale(before, after.scale);
    return (lr_count){after.lower - before.lower, after.upper - before.upper, after.scale};
}

/* Whether after.upper <= ratio * before.lower, for two values of a running total. */
static inline bool lr_count_within(lr_count before, lr_count after, double ratio)
{
    return after.upper <= ratio * lr_count_at_scale(before, after.scale).lower;
}

/* The logarithm of `lower` or `upper`, which must be at least 1. */
double lr_count_log2_down(lr_count count, double roundings);
double lr_count_log2_up(lr_count count, double roundings);

#endif
