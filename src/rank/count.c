#include "rank/count.h"

#include <math.h>

static double log2_outwards(double mantissa, lr_count count, double roundings, double direction)
{
    if (count.scale == 0 && count.upper < 0x1p53) {
        roundings = 0;
    }
    double logarithm = log2(mantissa) + LR_COUNT_BITS * (double)count.scale;
    int exponent;
    if (roundings == 0 && frexp(mantissa, &exponent) == 0.5) {
        return logarithm;
    }
    /* A rounding moves the logarithm by under 2^-52. The second term allows log2() two units in the
     * last place, and one more for each sum here. */
    return logarithm + direction * (roundings * 0x1p-52 + logarithm * 0x1p-50);
}

double lr_count_log2_down(lr_count count, double roundings)
{
    return log2_outwards(count.lower, count, roundings, -1);
}

double lr_count_log2_up(lr_count count, double roundings)
{
    return log2_outwards(count.upper, count, roundings, 1);
}
