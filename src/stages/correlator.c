#include "stages/correlator.h"

#include "base/error.h"
#include "base/memory.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define INLINED static inline __attribute__((always_inline))

/* One stage on one group: (a, b) becomes (a + b, (a - b) w). */
INLINED void split(double *restrict a_re, double *restrict a_im, double *restrict b_re,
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
INLINED void join(double *restrict a_re, double *restrict a_im, double *restrict b_re,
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

INLINED void run_stage(const lr_correlator *self, double *values, size_t half, bool back)
{
    const double *w_re = self->twiddles + half, *w_im = w_re + self->size;
    for (double *re = values; re < values + self->size; re += 2 * half) {
        double *im = re + self->size;
        if (back) {
            join(re, im, re + half, im + half, w_re, w_im, half);
        } else {
            split(re, im, re + half, im + half, w_re, w_im, half);
        }
    }
}

/* The spectrum stays in bit-reversed order, which a product does not mind. The narrowest stages
 * stand apart, so that the compiler unrolls them. */
void lr_correlate_begin(const lr_correlator *correlator, double *signals)
{
    for (size_t half = correlator->size / 2; half > 2; half /= 2) {
        run_stage(correlator, signals, half, false);
    }
    run_stage(correlator, signals, 2, false);
    run_stage(correlator, signals, 1, false);
}

lr_status lr_correlator_create(const double *pattern, size_t length, size_t size,
                               lr_correlator *correlator, lr_error *error)
{
    *correlator = (lr_correlator){size, lr_allocate(2 * size, sizeof(double)),
                                  lr_allocate(2 * size, sizeof(double))};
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
    lr_correlator_set(correlator, pattern, length);
    return LR_OK;
}

void lr_correlator_set(lr_correlator *correlator, const double *pattern, size_t length)
{
    memset(correlator->spectrum, 0, 2 * correlator->size * sizeof(double));
    for (size_t i = 0; i < length; i++) {
        correlator->spectrum[i] = pattern[i] / (double)correlator->size;
    }
    lr_correlate_begin(correlator, correlator->spectrum);
}

void lr_fourier_transform(const lr_correlator *correlator, double *signal)
{
    size_t size = correlator->size;
    lr_correlate_begin(correlator, signal);
    for (size_t i = 1, reversed = 0; i < size; i++) {
        size_t bit = size / 2;
        for (; reversed & bit; bit /= 2) {
            reversed ^= bit;
        }
        reversed |= bit;
        for (double *part = signal; i < reversed && part < signal + 2 * size; part += size) {
            double value = part[i];
            part[i] = part[reversed];
            part[reversed] = value;
        }
    }
}

void lr_correlate_end(const lr_correlator *correlator, const double *transformed, double *out)
{
    size_t size = correlator->size;
    const double *pattern = correlator->spectrum;
    for (size_t i = 0; i < size; i++) {
        double re = transformed[i], im = transformed[size + i];
        out[i] = re * pattern[i] + im * pattern[size + i];
        out[size + i] = im * pattern[i] - re * pattern[size + i];
    }
    run_stage(correlator, out, 1, true);
    run_stage(correlator, out, 2, true);
    for (size_t half = 4; half < size; half *= 2) {
        run_stage(correlator, out, half, true);
    }
}

void lr_correlate(const lr_correlator *correlator, double *signals)
{
    lr_correlate_begin(correlator, signals);
    lr_correlate_end(correlator, signals, signals);
}

void lr_correlator_free(lr_correlator *correlator)
{
    free(correlator->twiddles);
    free(correlator->spectrum);
}
