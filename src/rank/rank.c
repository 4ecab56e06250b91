/* Chooses how to rank a key, and checks the gap before anything is returned. */
#include <leakrank/rank.h>

#include "base/error.h"
#include "rank/costs.h"
#include "rank/count.h"
#include "rank/esrank.h"

#include <math.h>

/* Ranks up to 2 to this power are counted exactly: no merge has more pairs than the rank. */
#define EXACT_BITS 12

/* Of the gap; the rest is kept for outward rounding. */
#define THINNING_SHARE 0.99

typedef struct {
    lr_count keys;
    double roundings;
} product;

static const product empty_product = {{1, 1, 0}, 0};

static void multiply(product *p, size_t length)
{
    p->keys = lr_count_multiply(p->keys, lr_count_of(length));
    p->roundings += (length & (length - 1)) != 0; /* a power of two rounds nothing */
}

static lr_rank_bounds bounds_of(product rank)
{
    return (lr_rank_bounds){.log2_lower = lr_count_log2_down(rank.keys, rank.roundings),
                            .log2_upper = lr_count_log2_up(rank.keys, rank.roundings)};
}

static lr_rank_bounds whole_space(const lr_score_table *table)
{
    product all = empty_product;
    for (size_t r = 0; r < table->row_count; r++) {
        multiply(&all, table->rows[r].length);
    }
    return bounds_of(all);
}

static product keys_kept(const lr_costs *costs)
{
    product kept = empty_product;
    for (size_t r = 0; r < costs->row_count; r++) {
        if (costs->rows[r].length == 0) {
            return (product){lr_count_of(0), 0};
        }
        multiply(&kept, costs->rows[r].length);
    }
    return kept;
}

static lr_rank_bounds rank_impossible_key(const lr_score_table *table, const lr_costs *costs)
{
    lr_rank_bounds bounds = whole_space(table);
    product possible = keys_kept(costs);
    lr_count best_case = lr_count_add(possible.keys, lr_count_of(1));
    bounds.log2_best_case =
        fmin(lr_count_log2_down(best_case, possible.roundings + 1), bounds.log2_lower);
    return bounds;
}

static lr_status rank_costs(const lr_score_table *table, const lr_costs *costs, double bits,
                            lr_workspace *workspace, lr_rank_bounds *bounds)
{
    if (costs->impossible_key) {
        *bounds = rank_impossible_key(table, costs);
        return LR_OK;
    }
    lr_rank_bounds kept = bounds_of(keys_kept(costs));
    if (costs->tied == 0) {
        *bounds = kept; /* all of them tie with the key, and none is likelier */
        return LR_OK;
    }
    LR_TRY(lr_esrank(costs, THINNING_SHARE * bits, workspace, bounds));
    /* With a wide gap, the lower bound alone does not show that counting is cheap. */
    if (bounds->log2_lower <= EXACT_BITS && bounds->log2_upper > EXACT_BITS + 1) {
        LR_TRY(lr_esrank(costs, 1, workspace, bounds));
    }
    if (bounds->log2_lower <= EXACT_BITS) {
        LR_TRY(lr_esrank(costs, 0, workspace, bounds));
    }
    bounds->log2_upper = fmin(bounds->log2_upper, kept.log2_upper);
    return LR_OK;
}

lr_rank_options lr_rank_defaults(void)
{
    return (lr_rank_options){.bits = 1};
}

lr_status lr_rank(const lr_score_table *table, const size_t *key, const lr_rank_options *options,
                  const lr_resources *resources, lr_rank_bounds *bounds, lr_error *error)
{
    double bits = options->bits;
    if (!isfinite(bits) || bits <= 0) {
        return LR_FAIL(error, LR_BAD_ARGUMENT, "bits is %g, but must be a finite number above 0",
                       bits);
    }
    lr_workspace workspace = lr_workspace_open(resources, error);
    lr_costs costs;
    LR_TRY(lr_costs_from_scores(table, key, &workspace, &costs));
    lr_rank_bounds found;
    lr_status status = rank_costs(table, &costs, bits, &workspace, &found);
    lr_costs_free(&costs, &workspace);

    if (status == LR_OK && found.log2_upper - found.log2_lower > bits) {
        status = LR_FAIL(error, LR_BAD_INPUT, "rounding alone is wider than that");
    }
    if (status == LR_OK) {
        *bounds = found;
    } else if (status != LR_INTERRUPTED) {
        lr_error_prefix(error, "cannot bound the rank to within %g bits", bits);
    }
    return status;
}
