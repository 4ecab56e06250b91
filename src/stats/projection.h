/* For every guess at once, the sum over the traces of (x - mean) times a function of the input and
 * the guess.
 *
 * With c[t] the sum of (x - mean) over the traces of input t, that is the sum of c[t] * f(t,
 * guess). In general this is a matrix product. Under XOR, two Walsh-Hadamard transforms replace it.
 * In a distance, f also carries the sign of one parity of the previous value, which only changes c.
 */
#ifndef LR_STATS_PROJECTION_H
#define LR_STATS_PROJECTION_H

#include "stats/sums.h"

typedef struct {
    size_t way; /* of the sums' grouping, which has that parity */
    /* Under XOR, f's spectrum. In general, f laid out as the target's predicted tables are. */
    const double *coefficients;
} lr_function;

/* Turns the values of f(t xor guess) into its spectrum, in place. */
void lr_function_spectrum(const lr_kernels *kernels, double *values, size_t inputs);

typedef struct {
    lr_panel plain[LR_MAX_INPUTS]; /* c; under XOR, its spectrum */
    const lr_accumulator *sums;
    const lr_kernels *kernels;
    const lr_sums_panel *panel;
    size_t subkey;
} lr_projector;

void lr_projector_start(lr_projector *projector, const lr_accumulator *sums,
                        const lr_kernels *kernels, const lr_sums_panel *panel, size_t subkey);

void lr_project(const lr_projector *projector, lr_function function, lr_panel *by_guess);

#endif
