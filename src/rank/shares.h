/* ESrank's balanced tree over the rows. Each node has a share of the gap, and its staircase may be
 * as wide as the shares of its whole subtree, so what one node leaves unspent goes to its parent.
 * The root is only queried, and its two children are *halves*. */
#ifndef LR_RANK_SHARES_H
#define LR_RANK_SHARES_H

#include "rank/costs.h"

static inline lr_range lr_first_half(lr_range rows)
{
    return (lr_range){rows.begin, rows.begin + (rows.end - rows.begin) / 2};
}

static inline lr_range lr_second_half(lr_range rows)
{
    return (lr_range){lr_first_half(rows).end, rows.end};
}

typedef struct {
    double key_bits;
    double own, subtree;
} lr_gap_shares;

lr_gap_shares lr_gap_shares_of(const lr_costs *costs, lr_range rows, bool is_half);

double lr_bits_per_share(const lr_costs *costs, double bits);

#endif
