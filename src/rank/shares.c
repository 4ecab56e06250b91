#include "rank/shares.h"

#include "rank/count.h"

#include <math.h>

/* Thinning a leaf saves less than thinning a merged staircase, as its low stairs all stay. The two
 * halves feed only the query, which takes linear time. Both factors are tuned on 16 x 256. */
#define LEAF_SHARE 0.5
#define HALF_SHARE 0.3

/* A node with k key bits and a share s has about k / s stairs, and its parent's work is the square
 * of that. For a fixed sum of shares, the work is least where s goes with k^(2/3). */
lr_gap_shares lr_gap_shares_of(const lr_costs *costs, lr_range rows, bool is_half)
{
    if (rows.end - rows.begin <= 1) {
        double bits = rows.begin < rows.end ? log2((double)costs->rows[rows.begin].length) : 0;
        double own = is_half ? 0 : LEAF_SHARE * cbrt(bits * bits);
        return (lr_gap_shares){bits, own, own};
    }
    lr_gap_shares first = lr_gap_shares_of(costs, lr_first_half(rows), false);
    lr_gap_shares second = lr_gap_shares_of(costs, lr_second_half(rows), false);
    double bits = first.key_bits + second.key_bits;
    double own = (is_half ? HALF_SHARE : 1) * cbrt(bits * bits);
    return (lr_gap_shares){bits, own, first.subtree + second.subtree + own};
}

double lr_bits_per_share(const lr_costs *costs, double bits)
{
    lr_range all = {0, costs->row_count};
    double shares = lr_gap_shares_of(costs, lr_first_half(all), true).subtree +
                    lr_gap_shares_of(costs, lr_second_half(all), true).subtree;
    return shares > 0 ? fmin(bits, LR_COUNT_WIDEST_GAP) / shares : 0;
}
