/* The log Bayes factor for dependence, with one bin for each of a sample's A values.
 *
 * Each level draws its distribution from a Dirichlet prior of weight A around the bins' overall
 * shares p. With R(c, n) = the sum over i < n of ln(1 + i/c), the factor is the sum of
 * R(A p, cell) over the cells, less the sum of R(A, size) over the levels. */
#ifndef LR_ATTACKS_MIA_DISCRETE_H
#define LR_ATTACKS_MIA_DISCRETE_H

#include "attacks/mia/cells.h"
#include "stats/nlogn.h"

/* One worker's tables of R, for one sample at a time. */
typedef struct lr_discrete lr_discrete;

/* NULL if memory ran out. Release it with free(). */
lr_discrete *lr_discrete_create(const lr_cells *cells, const lr_nlogn *nlogn);

/* False if the sample is flat, or has too many values for this to mean anything. */
bool lr_discrete_start(lr_discrete *discrete, size_t sample);

/* The factor of each guess, in nats. False as for lr_cells_visit(). */
bool lr_discrete_factors(lr_discrete *discrete, size_t subkey, double *factors);

#endif
