#include "base/fft.h"

#include "base/elementary.h"

/* So many points and their twiddles fit the first-level cache. */
#define CACHED 1024

#define INLINED static inline __attribute__((always_inline))

/* Compilers would vectorise the plain loops too, but not under the sanitizers. */
typedef double pair __attribute__((vector_size(16), may_alias, aligned(8)));

/* NOLINTBEGIN(bugprone-macro-parentheses): the argument is a type */
/* One stage on one group. Forwards, (a, b) becomes (a + b, (a - b) w); and back is twice the
 * inverse of that. */
#define DEFINE_BUTTERFLIES(name, real)                                                   \
    INLINED void name(real *re, real *im, const real *twiddles, size_t half, bool back)  \
    {                                                                                    \
        for (size_t i = 0; i < half; i++) {                                              \
            real a_re = re[i], a_im = im[i], b_re = re[half + i], b_im = im[half + i];   \
            real w_re = twiddles[i], w_im = twiddles[half + i];                          \
            if (back) {                                                                  \
                real t_re = b_re * w_re + b_im * w_im, t_im = b_im * w_re - b_re * w_im; \
                re[i] = a_re + t_re;                                                     \
                im[i] = a_im + t_im;                                                     \
                re[half + i] = a_re - t_re;                                              \
                im[half + i] = a_im - t_im;                                              \
            } else {                                                                     \
                real d_re = a_re - b_re, d_im = a_im - b_im;                             \
                re[i] = a_re + b_re;                                                     \
                im[i] = a_im + b_im;                                                     \
                re[half + i] = d_re * w_re - d_im * w_im;                                \
                im[half + i] = d_re * w_im + d_im * w_re;                                \
            }                                                                            \
        }                                                                                \
    }

DEFINE_BUTTERFLIES(single_butterflies, double)
DEFINE_BUTTERFLIES(paired_butterflies, pair)
/* NOLINTEND(bugprone-macro-parentheses) */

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
    for (size_t i = 0; i < size; i += 2 * half) {
        if (half == 1) {
            single_butterflies(re + i, im + i, twiddles + 2, 1, back);
        } else {
            paired_butterflies((pair *)(re + i), (pair *)(im + i),
                               (const pair *)(twiddles + 2 * half), half / 2, back);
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

size_t lr_fft_place(size_t bin, size_t size)
{
    uint64_t bits = __builtin_bswap64(bin);
    bits = (bits >> 4 & 0x0f0f0f0f0f0f0f0f) | (bits & 0x0f0f0f0f0f0f0f0f) << 4;
    bits = (bits >> 2 & 0x3333333333333333) | (bits & 0x3333333333333333) << 2;
    bits = (bits >> 1 & 0x5555555555555555) | (bits & 0x5555555555555555) << 1;
    return (size_t)(bits >> (64 - __builtin_ctzll(size)));
}

void lr_fft_back(const double *twiddles, size_t size, double *spectrum)
{
    backward(twiddles, size, spectrum, spectrum + size);
}
