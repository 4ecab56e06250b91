/* The mean of q * MI when traces and texts are paired at random.
 *
 * A cell whose bin holds a traces and whose level holds m has a hypergeometric count n, of mean
 * u = am/q, and adds e(a, m) = E[n ln(n/u)]. That is summed exactly at nodes: every count up to 32,
 * then counts a sixteenth apart. Between nodes e is smooth, and eight-point Lagrange interpolation
 * is within about 1e-9 of it. */
#ifndef LR_ATTACKS_MIA_BIAS_H
#define LR_ATTACKS_MIA_BIAS_H

#include "stats/nlogn.h"

enum { LR_BIAS_MOST_NODES = 352, LR_BIAS_STENCIL = 8 }; /* 2^32 traces have under 345 nodes */

typedef struct {
    size_t first; /* node */
    double weights[LR_BIAS_STENCIL];
} lr_bias_stencil;

typedef struct {
    size_t traces;
    size_t nodes[LR_BIAS_MOST_NODES];
    size_t node_count;
    double *table;             /* e at (node of a, node of m), where some level's size needs it */
    lr_bias_stencil *stencils; /* for each distinct size of a level */
    size_t distinct_sizes;
    uint32_t *size_number; /* (guesses, levels): which of those it has */
    size_t levels;
    uint32_t *occurring; /* level after level, the numbers that it has under any guess */
    size_t *level_ends;  /* in that list */
} lr_mia_bias;

lr_status lr_mia_bias_create(const lr_nlogn *nlogn, size_t traces, const uint32_t *level_sizes,
                             size_t guesses, size_t levels, const lr_resources *resources,
                             lr_mia_bias *bias, lr_error *error);
void lr_mia_bias_free(lr_mia_bias *bias);

/* by_size[size number] = the sum of e over bins of these sizes. */
void lr_mia_bias_for_bins(const lr_mia_bias *bias, const size_t *bin_sizes, size_t bins,
                          double *by_size);

/* No guess's sum of by_size over its levels, in their order, is less. */
double lr_mia_least_bias(const lr_mia_bias *bias, const double *by_size);

#endif
