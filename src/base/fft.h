/* The radix-2 fast Fourier transform, with the same bits on every CPU. A signal is `size` real
 * parts and then `size` imaginary parts, where `size` is a power of two, at least 4. */
#ifndef LR_BASE_FFT_H
#define LR_BASE_FFT_H

#include <leakrank/base.h>

/* Fills 2 * size doubles, which serve every size up to that. */
void lr_fft_twiddles(size_t size, double *twiddles);

/* In place. The spectrum is left in bit-reversed order, which a product does not mind. */
void lr_fft_forward(const double *twiddles, size_t size, double *signal);

/* Where that leaves a frequency. */
size_t lr_fft_place(size_t bin, size_t size);

/* `size` times the inverse of that. */
void lr_fft_back(const double *twiddles, size_t size, double *spectrum);

/* Bounds the Euclidean norm of either transform's error, as a share of the true result's.
 *
 * With u = 2^-53, a twiddle is off by at most 6u and a butterfly's own arithmetic by 4 sqrt(2) u. A
 * stage is sqrt(2) times a unitary map, so the stages' relative errors compound: under 16u each. */
static inline double lr_fft_error(size_t size)
{
    return 0x1p-49 * __builtin_ctzll(size);
}

#endif
