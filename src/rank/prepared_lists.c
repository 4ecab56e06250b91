#include "rank/prepared_lists.h"

#include "base/parallel.h"
#include "rank/prepared_rows.h"
#include "rank/score.h"

#define COST_BITS 61

/* Of the gap; the rest is kept for outward rounding. */
#define THINNING_SHARE 0.99

/* A balanced tree over the rows. A node's ratio is 2 to the shares of its whole subtree. */
typedef struct {
    lr_sampled_row *rows;
    size_t row_count;
    bool equal_shares; /* the paper's one gamma for every node */
    double bits_per_share;
    lr_workspace *workspace;
} row_tree;

static size_t middle_of(lr_range rows)
{
    return (rows.begin + rows.end) / 2;
}

/* The merges have the least work where a node of k key bits has a share of k^(2/3). */
static double subtree_shares(const row_tree *tree, lr_range rows)
{
    if (tree->equal_shares) {
        return 2 * (double)(rows.end - rows.begin) - 1;
    }
    double bits = 0;
    for (size_t r = rows.begin; r < rows.end; r++) {
        bits += log2(1 + tree->rows[r].possible);
    }
    double shares = cbrt(1 + bits * bits);
    if (rows.end - rows.begin > 1) {
        shares += subtree_shares(tree, (lr_range){rows.begin, middle_of(rows)}) +
                  subtree_shares(tree, (lr_range){middle_of(rows), rows.end});
    }
    return shares;
}

static double subtree_ratio(const row_tree *tree, lr_range rows)
{
    return exp2(tree->bits_per_share * subtree_shares(tree, rows));
}

static lr_status round_samples(const lr_staircase *samples, const lr_band *band,
                               lr_workspace *workspace, lr_staircase *leaf)
{
    leaf->roundings = 1;
    for (size_t i = 0; i < samples->length; i++) {
        double cost = lr_cost_unpack(samples->stairs[i].cost);
        if (cost >= band->ceiling) {
            break;
        }
        LR_TRY(lr_staircase_append(leaf, (lr_cost)ldexp(cost, band->lift), samples->stairs[i].keys,
                                   workspace));
    }
    return LR_OK;
}

static lr_status merge_rows(const row_tree *tree, const lr_band *band, lr_range rows,
                            lr_staircase *merged)
{
    lr_workspace *workspace = tree->workspace;
    LR_TRY(lr_poll(workspace->resources, workspace->error));
    if (rows.begin == rows.end) { /* a table of one row has an empty half */
        merged->ratio = 1;
        return lr_staircase_append(merged, 0, lr_count_of(1), workspace);
    }
    merged->ratio = subtree_ratio(tree, rows);
    if (rows.end - rows.begin == 1) {
        return round_samples(&tree->rows[rows.begin].samples, band, workspace, merged);
    }
    lr_staircase low = {0}, high = {0};
    lr_status status = merge_rows(tree, band, (lr_range){rows.begin, middle_of(rows)}, &low);
    if (status == LR_OK) {
        status = merge_rows(tree, band, (lr_range){middle_of(rows), rows.end}, &high);
    }
    if (status == LR_OK) {
        status = lr_staircase_merge(&low, &high, band->limit, band->slack, workspace, merged);
    }
    lr_staircase_free(&low, workspace);
    lr_staircase_free(&high, workspace);
    return status;
}

/* No sum of stairs lies between this and the ceiling. */
static double dearest_below(const row_tree *tree, double ceiling)
{
    double sum = 0;
    for (size_t r = 0; r < tree->row_count; r++) {
        const lr_staircase *samples = &tree->rows[r].samples;
        size_t kept = samples->length;
        while (kept > 0 && lr_cost_unpack(samples->stairs[kept - 1].cost) >= ceiling) {
            kept--;
        }
        sum += kept > 0 ? lr_cost_unpack(samples->stairs[kept - 1].cost) : 0;
    }
    return fmin(sum * (1 + 0x1p-40), ceiling); /* the factor outweighs the sum's rounding */
}

/* Rounding down loses under one unit a row, so a band reaches down to the magnitude at which that
 * is all the lowering allowed. Its floor is at most a quarter of its ceiling. */
static lr_band band_below(const row_tree *tree, double magnitude, double ceiling)
{
    double top = dearest_below(tree, ceiling), rows = (double)tree->row_count;
    int exponent;
    frexp(top, &exponent);
    lr_band band = {.ceiling = ceiling, .lift = COST_BITS - exponent};
    band.limit = (lr_cost)ldexp(top, band.lift);
    double least_magnitude = ldexp(rows / LR_PREPARED_LOWERING, -band.lift);
    band.floor = top > 0 ? fmax(least_magnitude - magnitude, 0) : 0;
    double slack = ldexp(magnitude + band.floor, band.lift) * LR_PREPARED_LOWERING / rows;
    band.slack = (lr_cost)fmin(slack, (double)band.limit);
    return band;
}

static lr_status build_bands(const row_tree *tree, lr_two_lists *lists)
{
    size_t count = 0;
    for (lr_band band = {.floor = INFINITY}; band.floor > 0; count++) {
        band = band_below(tree, lists->scale.magnitude, band.floor);
    }
    lists->bands = lr_workspace_take(tree->workspace, count, sizeof *lists->bands);
    if (!lists->bands) {
        return LR_NO_MEMORY;
    }
    size_t middle = middle_of((lr_range){0, tree->row_count});
    for (size_t b = 0; b < count; b++) {
        lr_band *band = &lists->bands[lists->band_count++];
        *band = band_below(tree, lists->scale.magnitude, b > 0 ? band[-1].floor : INFINITY);
        LR_TRY(merge_rows(tree, band, (lr_range){0, middle}, &band->first));
        LR_TRY(merge_rows(tree, band, (lr_range){middle, tree->row_count}, &band->second));
    }
    return LR_OK;
}

static lr_rank_bounds rank_impossible_score(const row_tree *tree)
{
    lr_count all = lr_count_of(1), possible = all;
    for (const lr_sampled_row *row = tree->rows; row < tree->rows + tree->row_count; row++) {
        all = lr_count_multiply(all, (lr_count){row->entries, row->entries, 0});
        possible = row->possible > 0
                       ? lr_count_multiply(possible, (lr_count){row->possible, row->possible, 0})
                       : lr_count_of(0);
    }
    return lr_bounds_of_counts(all, possible, 2 * (double)tree->row_count);
}

static lr_status build_lists(const lr_sorted_table *table, bool trusted, row_tree *tree,
                             lr_two_lists *lists)
{
    for (size_t r = 0; r < tree->row_count; r++) {
        LR_TRY(lr_row_survey(table, r, trusted, tree->workspace, &tree->rows[r]));
    }
    lists->scale = lr_rows_scale(table->kind, tree->rows, tree->row_count);
    lists->impossible = rank_impossible_score(tree);

    double bits = fmin(THINNING_SHARE * lists->bits, LR_COUNT_WIDEST_GAP);
    lists->merged_ratio = exp2(bits);
    tree->bits_per_share = bits / subtree_shares(tree, (lr_range){0, tree->row_count});
    for (size_t r = 0; r < tree->row_count; r++) {
        tree->rows[r].samples.ratio = subtree_ratio(tree, (lr_range){r, r + 1});
        LR_TRY(lr_row_sample(&lists->scale, r, tree->workspace, &tree->rows[r]));
    }
    return build_bands(tree, lists);
}

static lr_status check_request(const lr_sorted_table *table, const lr_prepare_options *options,
                               lr_error *error)
{
    if (options->gamma != 0 && !(isfinite(options->gamma) && options->gamma > 1)) {
        return LR_FAIL(error, LR_BAD_ARGUMENT, "gamma is %g, but must be a finite number above 1",
                       options->gamma);
    }
    if (options->gamma == 0 && !(isfinite(options->bits) && options->bits > 0)) {
        return LR_FAIL(error, LR_BAD_ARGUMENT, "bits is %g, but must be a finite number above 0",
                       options->bits);
    }
    return lr_check_kind_and_rows(table->kind, table->row_count, error);
}

lr_status lr_two_lists_build(const lr_sorted_table *table, const lr_prepare_options *options,
                             lr_workspace *workspace, lr_two_lists *lists)
{
    *lists = (lr_two_lists){0};
    LR_TRY(check_request(table, options, workspace->error));
    size_t count = table->row_count;
    bool by_gamma = options->gamma != 0;
    lists->bits = by_gamma ? (2 * (double)count - 1) * log2(options->gamma) : options->bits;

    lr_sampled_row *rows = lr_workspace_take(workspace, count, sizeof *rows);
    if (!rows) {
        return LR_NO_MEMORY;
    }
    memset(rows, 0, count * sizeof *rows);
    row_tree tree = {
        .rows = rows, .row_count = count, .equal_shares = by_gamma, .workspace = workspace};
    lr_status status = build_lists(table, options->trust_rows, &tree, lists);
    for (size_t r = 0; r < count; r++) {
        lr_staircase_free(&rows[r].samples, workspace);
    }
    lr_workspace_release(workspace, rows);
    return status;
}

void lr_two_lists_free(lr_two_lists *lists, lr_workspace *workspace)
{
    for (size_t b = 0; b < lists->band_count; b++) {
        lr_staircase_free(&lists->bands[b].first, workspace);
        lr_staircase_free(&lists->bands[b].second, workspace);
    }
    lr_workspace_release(workspace, lists->bands);
    *lists = (lr_two_lists){0};
}
