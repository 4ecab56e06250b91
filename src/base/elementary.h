/* Elementary functions from their series. The C library's differ in the last bit from one CPU to
 * another; these use only arithmetic that IEEE 754 fixes. Below, u is 2^-53. */
#ifndef LR_BASE_ELEMENTARY_H
#define LR_BASE_ELEMENTARY_H

#include <math.h>
#include <stdint.h>
#include <string.h>

/* Within 8u, relatively, unless it underflows. For x up to 1,000, -infinity included. */
double lr_exp2(double x);

/* e^x for x from -2^25 to 0, within 3e-7 of the truth. Unlike expf(), compilers vectorise it.
 * It is 2^n e^r, with Taylor's series for |r| <= ln 2 / 2. */
static inline float lr_exp_below_one(float x)
{
    enum { FRACTION_BITS = 23, BIAS = 127, LEAST_POWER = -120 };
    float twos = x * (float)M_LOG2E;
    int32_t n = (int32_t)(twos - 0.5F);
    float r = (twos - (float)n) * (float)M_LN2, power;
    int32_t bits = ((n > LEAST_POWER ? n : LEAST_POWER) + BIAS) << FRACTION_BITS;
    memcpy(&power, &bits, sizeof power);
    float tail = 1 / 6.F + r * (1 / 24.F + r * (1 / 120.F + r * (1 / 720.F)));
    return power * (1 + r * (1 + r * (1 / 2.F + r * tail)));
}

/* Within 8u (1 + |result|), for finite x. It is -infinity for x up to 0. */
double lr_log2(double x);

typedef struct {
    double cosine, sine;
} lr_unit_point;

/* Of the angle pi * x, for x from 0 to 1. The point is within 6u of the true one. */
lr_unit_point lr_half_turns(double x);

#endif
