/* Each series is summed from its smallest term, and what is left out is below u / 4. */
#include "base/elementary.h"

#include <math.h>

double lr_exp2(double x)
{
    if (x < -1100) {
        return 0;
    }
    double whole = floor(x + 0.5), y = (x - whole) * M_LN2, sum = 1; /* |y| < 0.35 */
#pragma GCC unroll 13
    for (int k = 13; k > 0; k--) {
        sum = 1 + y * (1.0 / k) * sum;
    }
    return ldexp(sum, (int)whole);
}

double lr_log2(double x)
{
    if (x <= 0) {
        return -INFINITY;
    }
    int exponent;
    double mantissa = frexp(x, &exponent);
    if (mantissa < M_SQRT1_2) {
        mantissa *= 2;
        exponent--;
    }
    /* ln(mantissa) = 2 artanh(y), and |y| < 0.18. */
    double y = (mantissa - 1) / (mantissa + 1), sum = 0;
    for (int k = 21; k > 0; k -= 2) {
        sum = 1.0 / k + y * y * sum;
    }
    return exponent + 2 * M_LOG2E * y * sum;
}

lr_unit_point lr_half_turns(double x)
{
    /* Both reflections are exact, and leave an angle of at most pi / 4. */
    double acute = x > 0.5 ? 1 - x : x;
    double angle = M_PI * (acute > 0.25 ? 0.5 - acute : acute), cosine = 1, sine = 1;
#pragma GCC unroll 8
    for (int k = 16; k > 0; k -= 2) {
        cosine = 1 - angle * angle * (1.0 / (k * (k - 1))) * cosine;
        sine = 1 - angle * angle * (1.0 / (k * (k + 1))) * sine;
    }
    sine *= angle;
    lr_unit_point point =
        acute > 0.25 ? (lr_unit_point){sine, cosine} : (lr_unit_point){cosine, sine};
    return (lr_unit_point){x > 0.5 ? -point.cosine : point.cosine, point.sine};
}
