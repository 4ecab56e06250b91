/* Upper bounds on q * MI, for all guesses at a fraction of the cost of their exact values. Few
 * guesses can then beat their peaks at a sample, and only those are scored.
 *
 * A cell of count n and expected count u adds n ln(n/u) - n + u to q * MI, as the n and the u both
 * add up to q. That is at most 1.025 (n - u)^2 / sqrt(u (u + 3n)): the ratio depends only on n/u,
 * is 1 at 0 and at 1, and has its one maximum of 1.0248 near 2.7. */
#ifndef LR_ATTACKS_MIA_CEILING_H
#define LR_ATTACKS_MIA_CEILING_H

#include "attacks/mia/cells.h"

/* Levels whose counts fit one word together share a transform. */
typedef struct {
    const lr_cells *cells;
    size_t window;
    float *sizes;            /* (subkeys, levels, guesses) */
    lr_packed_level *levels; /* (subkeys, levels); a mask with its lowest bit set starts a word */
    uint32_t *filters;       /* (subkeys, levels, inputs): of the word that starts at that level */
    uint16_t *members;       /* (subkeys, inputs): guess 0's inputs, level after level */
    uint16_t *member_counts; /* (subkeys, levels) */
} lr_ceilings;

/* Whether this CPU, target and rule for bins have them. With more than a layer of bins, the bound's
 * slack would soon outgrow the scores' spread. */
bool lr_ceilings_apply(const lr_cells *cells);

/* A cell is `window` bins wide, and a bound is of the mean over as many grids. */
lr_status lr_ceilings_create(const lr_cells *cells, size_t window, lr_ceilings *ceilings,
                             lr_error *error);
void lr_ceilings_free(lr_ceilings *ceilings);

/* by_input comes from lr_counts_unslice(). False as for lr_cells_visit(). */
bool lr_ceilings_of(const lr_ceilings *ceilings, size_t subkey, const lr_bin_counts *by_input,
                    float *by_guess);

/* The same for the Bayes factors of discrete.h. by_input has the layers of the sample's values. */
bool lr_factor_ceilings(const lr_ceilings *ceilings, size_t subkey, const lr_bin_counts *by_input,
                        size_t values, double *by_guess);

/* The exact cells of one guess. */
void lr_ceilings_cells(const lr_ceilings *ceilings, size_t subkey, const lr_bin_counts *by_input,
                       size_t guess, lr_bin_counts *by_level);

#endif
