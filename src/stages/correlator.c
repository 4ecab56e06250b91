#include "stages/correlator.h"

#include "base/error.h"
#include "base/memory.h"

#include <math.h>
#include <stdlib.h>

/* One stage on one group: (a, b) becomes (a + b, (a - b) w). */
static inline void split(double *restrict a_re, double *restrict a_im, double *restrict b_re,
                         double *restrict b_im, const double *w_re, const double *w_im, size_t half)
{
    for (size_t i = 0; i < half; i++) {
        double re = a_re[i] - b_re[i], im = a_im[i] - b_im[i];
        a_re[i] += b_re[i];
        a_im[i] += b_im[i];
        b_re[i] = re * w_re[i] - im * w_im[i];
        b_im[i] = re * w_im[i] + im * w_re[i];
    }
}

/* Twice the inverse of split(). */
static inline void join(double *restrict a_re, double *restrict a_im, double *restrict b_re,
                        double *restrict b_im, const double *w_re, const double *w_im, size_t half)
{
    for (size_t i = 0; i < half; i++) {
        double re = b_re[i] * w_re[i] + b_im[i] * w_im[i];
        double im = b_im[i] * w_re[i] - b_re[i] * w_im[i];
        b_re[i] = a_re[i] - re;
        b_im[i] = a_im[i] - im;
        a_re[i] += re;
        a_im[i] += im;
    }
}

static inline void run_stage(const lr_correlator *self, double *values, size_t half, bool back)
{
    const double *w_re = self->twiddles + half, *w_im = w_re + self->size;
    for (double *re = values; re < values + self->size; re += 2 * half) {
        double *im = re + self->size;
        (back ? join : split)(re, im, re + half, im + half, w_re, w_im, half);
    }
}

/* The spectrum stays in bit-reversed order, which a product does not mind. The narrowest stages
 * stand apart, so that the compiler unrolls them. */
static void transform(const lr_correlator *self, double *values)
{
    for (size_t half = self->size / 2; half > 2; half /= 2) {
        run_stage(self, values, half, false);
    }
    run_stage(self, values, 2, false);
    run_stage(self, values, 1, false);
}

lr_status lr_correlator_create(const double *pattern, size_t length, size_t size,
                               lr_correlator *correlator, lr_error *error)
{
    *correlator = (lr_correlator){size, lr_allocate(2 * size, sizeof(double)),
                                  lr_allocate_zeroed(2 * size, sizeof(double))};
    if (!correlator->twiddles || !correlator->spectrum) {
        return LR_OUT_OF_MEMORY(error);
    }
    for (size_t half = 1; half < size; half *= 2) {
        for (size_t i = 0; i < half; i++) {
            double angle = -M_PI * (double)i / (double)half;
            correlator->twiddles[half + i] = cos(angle);
            correlator->twiddles[size + half + i] = sin(angle);
        }
    }
    for (size_t i = 0; i < length; i++) {
        correlator->spectrum[i] = pattern[i] / (double)size;
    }
    transform(correlator, correlator->spectrum);
    return LR_OK;
}

void lr_correlate(const lr_correlator *correlator, double *signals)
{
    size_t size = correlator->size;
    const double *pattern = correlator->spectrum;
    transform(correlator, signals);
    for (size_t i = 0; i < size; i++) {
        double re = signals[i], im = signals[size + i];
        signals[i] = re * pattern[i] + im * pattern[size + i];
        signals[size + i] = im * pattern[i] - re * pattern[size + i];
    }
    run_stage(correlator, signals, 1, true);
    run_stage(correlator, signals, 2, true);
    for (size_t half = 4; half < size; half *= 2) {
        run_stage(correlator, signals, half, true);
    }
}

void lr_correlator_free(lr_correlator *correlator)
{
    free(correlator->twiddles);
    free(correlator->spectrum);
}
