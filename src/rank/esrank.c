#include "rank/esrank.h"

#include "base/error.h"
#include "base/parallel.h"
#include "rank/staircase.h"

#include <math.h>

/* Thinning a leaf saves less than thinning a merged staircase, as its low stairs all stay. The two
 * halves feed only the query, which takes linear time. Both factors are tuned on 16 x 256. */
#define LEAF_SHARE 0.5
#define HALF_SHARE 0.3

/* A balanced tree over the rows. Each node has a share of the gap, and its staircase may be as wide
 * as the shares of its whole subtree, so what one node leaves unspent goes to its parent. */
typedef struct {
    const lr_costs *costs;
    double bits_per_share;
    lr_workspace *workspace;
} tree;

typedef struct {
    double key_bits, shares;
} subtree_size;

static lr_range first_half(lr_range rows)
{
    return (lr_range){rows.begin, rows.begin + (rows.end - rows.begin) / 2};
}

static lr_range second_half(lr_range rows)
{
    return (lr_range){first_half(rows).end, rows.end};
}

/* A node with k key bits and a share s has about k / s stairs, and its parent's work is the square
 * of that. For a fixed sum of shares, the work is least where s goes with k^(2/3). */
static subtree_size measure(const lr_costs *costs, lr_range rows, bool is_half)
{
    if (rows.end - rows.begin <= 1) {
        double bits = rows.begin < rows.end ? log2((double)costs->rows[rows.begin].length) : 0;
        return (subtree_size){bits, is_half ? 0 : LEAF_SHARE * cbrt(bits * bits)};
    }
    subtree_size first = measure(costs, first_half(rows), false);
    subtree_size second = measure(costs, second_half(rows), false);
    double bits = first.key_bits + second.key_bits;
    double own = (is_half ? HALF_SHARE : 1) * cbrt(bits * bits);
    return (subtree_size){bits, first.shares + second.shares + own};
}

static lr_status build(const tree *t, lr_range rows, bool is_half, lr_staircase *staircase)
{
    LR_TRY(lr_poll(t->workspace->resources, t->workspace->error));
    staircase->ratio = exp2(t->bits_per_share * measure(t->costs, rows, is_half).shares);
    if (rows.begin == rows.end) {
        const lr_cost empty_key = 0; /* a table of one row has an empty half */
        return lr_staircase_leaf((lr_cost_row){&empty_key, 1}, t->workspace, staircase);
    }
    if (rows.end - rows.begin == 1) {
        return lr_staircase_leaf(t->costs->rows[rows.begin], t->workspace, staircase);
    }
    lr_staircase first = {0}, second = {0};
    lr_status status = build(t, first_half(rows), false, &first);
    if (status == LR_OK) {
        status = build(t, second_half(rows), false, &second);
    }
    if (status == LR_OK) {
        lr_cost slack = t->costs->slack / (lr_cost)t->costs->row_count; /* of each merge */
        status =
            lr_staircase_merge(&first, &second, t->costs->tied, slack, t->workspace, staircase);
    }
    lr_staircase_free(&first, t->workspace);
    lr_staircase_free(&second, t->workspace);
    return status;
}

static lr_rank_bounds read_bounds(const lr_costs *costs, const lr_staircase *first,
                                  const lr_staircase *second)
{
    lr_count rank = lr_staircase_query(first, second, costs->tied);
    lr_count likelier = lr_staircase_query(first, second, costs->likelier);
    double roundings = lr_staircase_roundings(first, second, first->length + 1);
    double best_case = lr_count_log2_down(lr_count_add(likelier, lr_count_of(1)), roundings);
    return (lr_rank_bounds){.log2_lower = fmax(lr_count_log2_down(rank, roundings), best_case),
                            .log2_upper = lr_count_log2_up(rank, roundings),
                            .log2_best_case = best_case};
}

lr_status lr_esrank(const lr_costs *costs, double bits, lr_workspace *workspace,
                    lr_rank_bounds *bounds)
{
    lr_range all = {0, costs->row_count};
    double shares = measure(costs, first_half(all), true).shares +
                    measure(costs, second_half(all), true).shares;
    tree t = {costs, shares > 0 ? fmin(bits, LR_COUNT_WIDEST_GAP) / shares : 0, workspace};

    lr_staircase first = {0}, second = {0};
    lr_status status = build(&t, first_half(all), true, &first);
    if (status == LR_OK) {
        status = build(&t, second_half(all), true, &second);
    }
    if (status == LR_OK) {
        *bounds = read_bounds(costs, &first, &second);
        bounds->method = bits > 0 ? LR_RANK_ESRANK : LR_RANK_EXACT;
    }
    lr_staircase_free(&first, workspace);
    lr_staircase_free(&second, workspace);
    return status;
}
