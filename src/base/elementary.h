/* Elementary functions from their series. The C library's differ in the last bit from one CPU to
 * another; these use only arithmetic that IEEE 754 fixes. Below, u is 2^-53. */
#ifndef LR_BASE_ELEMENTARY_H
#define LR_BASE_ELEMENTARY_H

/* Within 8u, relatively, unless it underflows. For x up to 1,000, -infinity included. */
double lr_exp2(double x);

/* Within 8u (1 + |result|), for finite x. It is -infinity for x up to 0. */
double lr_log2(double x);

typedef struct {
    double cosine, sine;
} lr_direction;

/* Of the angle pi * x, for x from 0 to 1. The point is within 6u of the true one. */
lr_direction lr_half_turns(double x);

#endif
