/* The functions that LRA regresses on, and their factored Gram matrix under each guess.
 *
 * The products of up to D bits span the same space as the parities of up to D bits, whose products
 * are parities again. A table whose values have no bits gets their first D powers. */
#ifndef LR_ATTACKS_LRA_BASIS_H
#define LR_ATTACKS_LRA_BASIS_H

#include "stats/projection.h"
#include "stats/value_counts.h"

enum { LR_MOST_FUNCTIONS = 162 }; /* besides the constant */

/* A Cholesky factor of the functions that are independent, in the order of their pivots. */
typedef struct {
    size_t rank;
    uint8_t order[LR_MOST_FUNCTIONS];
    double *triangle; /* row after row; the diagonal is inverted */
} lr_factor;

typedef struct {
    size_t count;
    lr_function functions[LR_MOST_FUNCTIONS]; /* those of single bits come first */
    lr_factor factors[LR_MAX_GUESSES];
    double *coefficients, *triangles;
} lr_basis;

/* Besides the constant. */
size_t lr_basis_size(const lr_target *target, unsigned degree);

/* The masks of up to `degree` bits, single ones first. It counts all, but lists no more than fit.
 */
size_t lr_list_parities(const lr_target *target, unsigned degree,
                        uint16_t parities[LR_MOST_FUNCTIONS]);

/* Of `count` functions over so many traces. `columns` has room for as many entries as `gram`. */
void lr_factorise(const double *gram, size_t count, size_t traces, double *columns,
                  lr_factor *factor);

/* A wide table's functions for one guess, as (functions, count). */
void lr_basis_evaluate(const lr_target *target, const uint16_t *parities, size_t functions,
                       size_t guess, const lr_label *inputs, size_t count, double *out);

size_t lr_basis_bytes(const lr_target *target, unsigned degree);

/* Free it even if this fails. */
lr_status lr_basis_create(const lr_accumulator *sums, const lr_kernels *kernels, size_t subkey,
                          unsigned degree, lr_value_counts *scratch, lr_basis *basis,
                          lr_error *error);
void lr_basis_free(lr_basis *basis);

#endif
