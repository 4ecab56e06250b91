#include "base/fft.h"

#include "base/elementary.h"

/* So many points and their twiddles fit the first-level cache. */
#define CACHED 1024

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

/* A stage's twiddles are `half` real parts and `half` imaginary parts, from 2 * half on. */
void lr_fft_twiddles(size_t size, double *twiddles)
{
    for (size_t i = 0, half = size / 2; i < half; i++) {
        lr_unit_point point = lr_half_turns((double)i / (double)half);
        twiddles[size + i] = point.cosine;
        twiddles[size + half + i] = -point.sine;
    }
    for (size_t i = size - 1; i >= 2; i--) {
        twiddles[i] = twiddles[2 * i];
    }
}

INLINED void run_stage(const double *twiddles, size_t size, double *re, double *im, size_t half,
                       bool back)
{
    const double *w_re = twiddles + 2 * half, *w_im = w_re + half;
    for (size_t i = 0; i < size; i += 2 * half) {
        if (back) {
            join(re + i, im + i, re + i + half, im + i + half, w_re, w_im, half);
        } else {
            split(re + i, im + i, re + i + half, im + i + half, w_re, w_im, half);
        }
    }
}

/* The narrowest stages stand apart, so that the compiler unrolls them. */
static void forward(const double *twiddles, size_t size, double *re, double *im)
{
    if (size > CACHED) {
        run_stage(twiddles, size, re, im, size / 2, false);
        forward(twiddles, size / 2, re, im);
        forward(twiddles, size / 2, re + size / 2, im + size / 2);
        return;
    }
    for (size_t half = size / 2; half > 2; half /= 2) {
        run_stage(twiddles, size, re, im, half, false);
    }
    run_stage(twiddles, size, re, im, 2, false);
    run_stage(twiddles, size, re, im, 1, false);
}

static void backward(const double *twiddles, size_t size, double *re, double *im)
{
    if (size > CACHED) {
        backward(twiddles, size / 2, re, im);
        backward(twiddles, size / 2, re + size / 2, im + size / 2);
        run_stage(twiddles, size, re, im, size / 2, true);
        return;
    }
    run_stage(twiddles, size, re, im, 1, true);
    run_stage(twiddles, size, re, im, 2, true);
    for (size_t half = 4; half < size; half *= 2) {
        run_stage(twiddles, size, re, im, half, true);
    }
}

void lr_fft_forward(const double *twiddles, size_t size, double *signal)
{
    forward(twiddles, size, signal, signal + size);
}

void lr_fft_back(const double *twiddles, size_t size, double *spectrum)
{
    backward(twiddles, size, spectrum, spectrum + size);
}
