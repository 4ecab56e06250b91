/* Call a cost *high* if it is over half the largest, and let those run from H to H + D. Let W be
 * the sum of each row's largest other cost, and h the number of high costs in the true key.
 *
 * A key with j <= h high costs costs from j H to j H + h D + W. So as long as H is above h D + W
 * and the width of the ties, keys with fewer than h are likelier, and those with more are not even
 * tied. Down to there, H may be lowered at will: the keys with h all move with the true one. */
#include "rank/lumps.h"

#include <math.h>

/* The largest cost up to `limit`. */
static lr_cost largest_within(lr_cost_row row, lr_cost limit)
{
    lr_cost largest = 0;
    for (size_t i = 0; i < row.length; i++) {
        largest = row.costs[i] <= limit && row.costs[i] > largest ? row.costs[i] : largest;
    }
    return largest;
}

void lr_close_up_lumps(lr_costs *costs)
{
    lr_cost largest = 0;
    for (size_t r = 0; r < costs->row_count; r++) {
        lr_cost own = largest_within(costs->rows[r], costs->tied);
        largest = own > largest ? own : largest;
    }
    lr_cost half = largest / 2, least_high = largest, highs = 0;
    double width = (double)(costs->tied - costs->likelier + costs->slack);
    for (size_t r = 0; r < costs->row_count; r++) {
        lr_cost_row row = costs->rows[r];
        for (size_t i = 0; i < row.length; i++) {
            least_high =
                row.costs[i] > half && row.costs[i] < least_high ? row.costs[i] : least_high;
        }
        width += (double)largest_within(row, half);
        highs += costs->key[r] > half;
    }
    width += (double)highs * (double)(largest - least_high);
    double lowered = fmax(1.01 * width, 0x1p32); /* 1% covers the rounding of that sum */
    if (lowered >= (double)half) {
        return;
    }
    lr_cost drop = least_high - (lr_cost)lowered;
    for (size_t r = 0; r < costs->row_count; r++) {
        lr_cost *row = (lr_cost *)costs->rows[r].costs; /* which `costs` owns */
        for (size_t i = 0; i < costs->rows[r].length; i++) {
            row[i] -= row[i] > half ? drop : 0;
        }
        costs->key[r] -= costs->key[r] > half ? drop : 0;
    }
    costs->tied -= highs * drop;
    costs->likelier -= highs * drop;
}
