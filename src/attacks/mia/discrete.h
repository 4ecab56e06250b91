/* The log Bayes factor for dependence, with one bin for each of a sample's A values.
 *
 * Each level draws its distribution from a Dirichlet prior of weight A around the bins' overall
 * shares p. With R(c, n) = the sum over i < n of ln(1 + i/c), the factor is the sum of
 * R(A p, cell) over the cells, less the sum of R(A, size) over the levels. */
#ifndef LR_ATTACKS_MIA_DISCRETE_H
#define LR_ATTACKS_MIA_DISCRETE_H

#include "attacks/mia/ceiling.h"
#include "stats/nlogn.h"

/* Tables of R, for one sample at a time. */
typedef struct lr_discrete lr_discrete;

size_t lr_discrete_bytes(size_t traces);

/* NULL if memory ran out. Release it with free(). */
lr_discrete *lr_discrete_create(const lr_cells *cells, const lr_nlogn *nlogn);

/* False if the sample is flat, or has too many values for this to mean anything. */
bool lr_is_discrete(const lr_counts *counts, size_t sample);

/* For a sample that is. */
void lr_discrete_start(lr_discrete *discrete, size_t sample);

/* The factor of each guess, in nats. False as for lr_cells_visit(). */
bool lr_discrete_factors(lr_discrete *discrete, size_t subkey, double *factors);

/* Upper bounds on them. After this, lr_discrete_factor() gives one guess's own. */
bool lr_discrete_ceilings(lr_discrete *discrete, const lr_ceilings *ceilings, size_t subkey,
                          double *factors);
double lr_discrete_factor(lr_discrete *discrete, const lr_ceilings *ceilings, size_t subkey,
                          size_t guess);

#endif
