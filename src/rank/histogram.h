/* Ranking by direct convolution of histograms. Every term is positive, so the bounds are sound and
 * show their own gap; an FFT's rounding would drown the small counts. */
#ifndef LR_RANK_HISTOGRAM_H
#define LR_RANK_HISTOGRAM_H

#include "rank/costs.h"

/* For costs that are already bin numbers. */
lr_status lr_histogram_count(const lr_costs *binned, lr_workspace *workspace,
                             lr_rank_bounds *bounds);

/* Tries ever finer bins, for as long as that helps and is cheaper than ESrank. Sets `*proved` if
 * the bounds are within `bits`, or show a rank of at most 2^low_bits. The key's cost must not be 0.
 */
lr_status lr_histogram_refine(const lr_costs *costs, double bits, double low_bits,
                              lr_workspace *workspace, lr_rank_bounds *bounds, bool *proved);

#endif
