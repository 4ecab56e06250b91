#include "rank/esrank.h"

#include "base/error.h"
#include "base/parallel.h"
#include "rank/forecast.h"
#include "rank/shares.h"
#include "rank/staircase.h"

#include <math.h>

/* Work is counted in pairs, of 1 to 5 ns each. To sort a score or to make a stair takes about as
 * long as STAIR_WORK of them, so a brief run ends within 0.2 s. */
#define BRIEF_WORK 0x1p25
#define STAIR_WORK 16

typedef struct {
    const lr_costs *costs;
    double bits_per_share;
    double work_left; /* below 0, the run has given up */
    lr_workspace *workspace;
} tree;

static lr_status merge(tree *t, const lr_staircase *a, const lr_staircase *b, lr_staircase *merged)
{
    /* Any pair may make a stair. To allow for a quarter of them overruns by 4 times at most. */
    double pairs = (double)a->length * (double)b->length;
    if (pairs > BRIEF_WORK / 256) { /* else not worth counting */
        pairs = (double)lr_staircase_pairs(a, b, t->costs->tied);
    }
    if (pairs * STAIR_WORK / 4 > t->work_left) {
        t->work_left = -1;
        return LR_OK;
    }
    lr_cost slack = t->costs->slack / (lr_cost)t->costs->row_count; /* of each merge */
    LR_TRY(lr_staircase_merge(a, b, t->costs->tied, slack, t->workspace, merged));
    t->work_left -= pairs + STAIR_WORK * (double)merged->length;
    return LR_OK;
}

static lr_status build(tree *t, lr_range rows, bool is_half, lr_staircase *staircase)
{
    if (rows.end - rows.begin == 1) {
        t->work_left -= STAIR_WORK * (double)t->costs->rows[rows.begin].length;
    }
    if (t->work_left < 0) {
        return LR_OK;
    }
    LR_TRY(lr_poll(t->workspace->resources, t->workspace->error));
    staircase->ratio = exp2(t->bits_per_share * lr_gap_shares_of(t->costs, rows, is_half).subtree);
    if (rows.begin == rows.end) {
        const lr_cost empty_key = 0; /* a table of one row has an empty half */
        return lr_staircase_leaf((lr_cost_row){&empty_key, 1}, t->workspace, staircase);
    }
    if (rows.end - rows.begin == 1) {
        return lr_staircase_leaf(t->costs->rows[rows.begin], t->workspace, staircase);
    }
    lr_staircase first = {0}, second = {0};
    lr_status status = build(t, lr_first_half(rows), false, &first);
    if (status == LR_OK) {
        status = build(t, lr_second_half(rows), false, &second);
    }
    if (status == LR_OK) {
        status = merge(t, &first, &second, staircase);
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

static lr_status run(const lr_costs *costs, double bits, double work, lr_workspace *workspace,
                     lr_rank_bounds *bounds, bool *finished)
{
    lr_range all = {0, costs->row_count};
    tree t = {costs, lr_bits_per_share(costs, bits), work, workspace};
    lr_staircase first = {0}, second = {0};
    lr_status status = build(&t, lr_first_half(all), true, &first);
    if (status == LR_OK) {
        status = build(&t, lr_second_half(all), true, &second);
    }
    *finished = first.length > 0 && second.length > 0;
    if (status == LR_OK && *finished) {
        *bounds = read_bounds(costs, &first, &second);
        bounds->method = bits > 0 ? LR_RANK_ESRANK : LR_RANK_EXACT;
    }
    lr_staircase_free(&first, workspace);
    lr_staircase_free(&second, workspace);
    return status;
}

lr_status lr_esrank_briefly(const lr_costs *costs, double bits, lr_workspace *workspace,
                            lr_rank_bounds *bounds, bool *finished)
{
    return run(costs, bits, BRIEF_WORK, workspace, bounds, finished);
}

lr_status lr_esrank_at_length(const lr_costs *costs, double bits, lr_workspace *workspace,
                              lr_rank_bounds *bounds)
{
    bool finished;
    LR_TRY(lr_forecast_check(costs, bits, workspace));
    return run(costs, bits, INFINITY, workspace, bounds, &finished);
}

lr_status lr_esrank(const lr_costs *costs, double bits, lr_workspace *workspace,
                    lr_rank_bounds *bounds)
{
    bool finished;
    LR_TRY(lr_esrank_briefly(costs, bits, workspace, bounds, &finished));
    return finished ? LR_OK : lr_esrank_at_length(costs, bits, workspace, bounds);
}
