/* Circular cross-correlation with one real pattern, by FFT. An array is `size` real parts and then
 * `size` imaginary parts, and so holds two real signals that do not mix. */
#ifndef LR_STAGES_CORRELATOR_H
#define LR_STAGES_CORRELATOR_H

#include <leakrank/base.h>

typedef struct {
    size_t size; /* a power of two, at least 4 */
    double *twiddles, *spectrum;
} lr_correlator;

/* Free it even if this fails. */
lr_status lr_correlator_create(const double *pattern, size_t length, size_t size,
                               lr_correlator *correlator, lr_error *error);

/* Gives it another pattern. */
void lr_correlator_set(lr_correlator *correlator, const double *pattern, size_t length);

/* Replaces each x[i] by the sum of pattern[j] * x[(i + j) % size]. */
void lr_correlate(const lr_correlator *correlator, double *signals);

/* The same in two halves, for signals that meet several patterns. The first does not use the
 * pattern. `out` may be `transformed`. */
void lr_correlate_begin(const lr_correlator *correlator, double *signals);
void lr_correlate_end(const lr_correlator *correlator, const double *transformed, double *out);

void lr_correlator_free(lr_correlator *correlator);

#endif
