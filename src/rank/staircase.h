/* Staircases: bounds on how many keys cost at most t, for every t up to a limit.
 *
 * The last stair whose cost is at most t bounds that number; before the first stair it is 0.
 * Costs rise strictly, and on every stair upper <= ratio * lower, but for rounding. Each step
 * keeps that:
 *
 * - A leaf has a stair for each distinct cost in a row, which counts exactly.
 * - A merge adds the product of each two stairs' rises at the sum of their costs. That is a sum
 *   of one input's values, weighted by the other's rises, which are not negative. So it keeps
 *   the bounds, and the ratios multiply. A query is a merge at one cost.
 * - In thinning, a stair keeps its cost and `lower`, and takes the `upper` of those after it
 *   while the ratio allows. The count only rises, so both still hold. If that ratio is gamma
 *   times the product of the inputs', about log_gamma(keys) stairs are left. */
#ifndef LR_RANK_STAIRCASE_H
#define LR_RANK_STAIRCASE_H

#include "rank/costs.h"
#include "rank/count.h"

typedef struct {
    lr_cost cost;
    lr_count keys;
} lr_stair;

/* An empty one is all zeros but for `ratio`. Free it after a failure too. */
typedef struct {
    lr_stair *stairs;
    size_t length, capacity;
    double ratio;     /* from 1, which is exact, to 2^LR_COUNT_WIDEST_GAP */
    double roundings; /* see count.h */
} lr_staircase;

void lr_staircase_free(lr_staircase *staircase, lr_workspace *workspace);

/* Makes room for `extra` more stairs. */
lr_status lr_staircase_reserve(lr_staircase *staircase, size_t extra, lr_workspace *workspace);

/* Thinning. `keys` bounds the count from `cost` up to the cost of the next call, which is higher.
 * The last stair takes it in if the ratio allows; if not, it needs room for a stair of its own. */
static inline void lr_staircase_extend(lr_staircase *staircase, lr_cost cost, lr_count keys)
{
    if (staircase->length > 0) {
        lr_count *last = &staircase->stairs[staircase->length - 1].keys;
        if (lr_count_within(*last, keys, staircase->ratio)) {
            *last = lr_count_at_scale(*last, keys.scale);
            last->upper = keys.upper;
            return;
        }
    }
    staircase->stairs[staircase->length++] = (lr_stair){cost, keys};
}

/* The same, but it makes room, and a cost no higher than the last stair's is taken as equal. */
lr_status lr_staircase_append(lr_staircase *staircase, lr_cost cost, lr_count keys,
                              lr_workspace *workspace);

/* How much a stair adds to the one before. */
static inline lr_count lr_staircase_rise(const lr_staircase *staircase, size_t index)
{
    const lr_stair *stair = staircase->stairs + index;
    return index == 0 ? stair->keys : lr_count_rise(stair[-1].keys, stair->keys);
}

/* Fills an empty staircase from one row. */
lr_status lr_staircase_leaf(lr_cost_row row, lr_workspace *workspace, lr_staircase *leaf);

/* Fills an empty staircase with the keys made of one from `a` and one from `b`, up to `limit`. Its
 * ratio is at least the product of theirs; the more it exceeds that, the fewer stairs it gets. It
 * may lower a key's cost by up to `slack`, to join ties that only rounding parts. */
lr_status lr_staircase_merge(const lr_staircase *a, const lr_staircase *b, lr_cost limit,
                             lr_cost slack, lr_workspace *workspace, lr_staircase *merged);

/* How many keys made of one from `a` and one from `b` cost at most `cost`. */
lr_count lr_staircase_query(const lr_staircase *a, const lr_staircase *b, lr_cost cost);

/* How many pairs of stairs do. */
size_t lr_staircase_pairs(const lr_staircase *a, const lr_staircase *b, lr_cost cost);

/* The roundings in a sum of `terms` products, each of a count or rise from `a` and one from `b`. */
double lr_staircase_roundings(const lr_staircase *a, const lr_staircase *b, size_t terms);

#endif
