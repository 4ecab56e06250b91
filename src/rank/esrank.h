/* David and Wool, "Rank Estimation with Bounded Error via Exponential Sampling", in the corrected
 * form that docs/rank.md describes. */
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
