/* Scores as fixed-point *costs*: negative log-likelihoods, whose sums are exact in any order. A
 * key's cost is the sum of its entries', and a cheaper key is likelier.
 *
 * Each row's likeliest entry costs 0, and the unit is chosen so that the true key costs about 2^60,
 * unless it costs 0. An entry that alone costs more than the key is left out. */
#ifndef LR_RANK_COSTS_H
#define LR_RANK_COSTS_H

#include "rank/workspace.h"

#include <leakrank/rank.h>

typedef int64_t lr_cost;

typedef struct {
    const lr_cost *costs; /* in the table's order, each from 0 to `tied` */
    size_t length;
} lr_cost_row;

typedef struct {
    lr_cost_row *rows;
    lr_cost *key; /* the true key's cost in each row; not set with bins or an impossible key */
    size_t row_count;
    /* Every key at least as likely as the true one costs at most `tied`, which is below 2^62. Every
     * key that costs at most `likelier` is strictly likelier; it is negative if the key costs 0. */
    lr_cost tied, likelier;
    lr_cost slack; /* both still hold if a method lowers keys' costs by up to this much */
    /* The key has probability 0. The rows then hold a 0 for each entry that is possible; in all
     * other cases, no row is empty. */
    bool impossible_key;
} lr_costs;

/* Refuses a table or key that is not valid. Unless `bins` is 0, a cost is instead the number of its
 * bin, among that many from 0 to the table's largest finite cost. */
lr_status lr_costs_from_scores(const lr_score_table *table, const size_t *key, size_t bins,
                               lr_workspace *workspace, lr_costs *costs);

void lr_costs_free(lr_costs *costs, lr_workspace *workspace);

#endif
