/* David and Wool, "Rank Estimation with Bounded Error via Exponential Sampling". As printed, its
 * algorithms give wrong bounds on these rows of weights, with gamma = 2:
 *
 *     rows                      product  rank  printed   because
 *     (7,6,5,1) (7,4,3,2)       35       3     (2, 2)    line 14 of Algorithms 3 and 7 never fires
 *     (2,2,2,1) (1,1,1,1)       2        12    (8, 8)    the prose's line 14 fails on ties
 *     (1) (2,1,1,1) (1)         1        4     (4, 3)    the order of ties is left open
 *     three uniform rows of 4            64    (16, 16)  merged lists are taken to keep their
 * length
 *
 * So here each stair carries its own upper bound, equal costs make one stair, and a staircase
 * grows as needed: Proposition 2 allows 134 stairs for gamma 1.02 and 256 entries, where 156 are
 * needed. Costs are added in fixed point, as the order of floating-point products would decide
 * ties. The paper's argument covers any tree of merges, with any gamma at each node. Thinning
 * compares an upper bound with a lower one, which keeps the ratio with fewer stairs. */
#ifndef LR_RANK_ESRANK_H
#define LR_RANK_ESRANK_H

#include "rank/costs.h"

/* The bounds are at most `bits` apart, but for the outward rounding of counts above 2^53 and of
 * logarithms; 0 bits counts exactly. The key must not be impossible. */
lr_status lr_esrank(const lr_costs *costs, double bits, lr_workspace *workspace,
                    lr_rank_bounds *bounds);

/* Its two steps. The first gives up after a fraction of a second, and so spares quick requests a
 * forecast that might overrate them. The second refuses what its forecast puts past the limits. */
lr_status lr_esrank_briefly(const lr_costs *costs, double bits, lr_workspace *workspace,
                            lr_rank_bounds *bounds, bool *finished);
lr_status lr_esrank_at_length(const lr_costs *costs, double bits, lr_workspace *workspace,
                              lr_rank_bounds *bounds);

#endif
