/* Joins the bands into one staircase of real costs, and searches it. */
#include "rank/prepared_block.h"
#include "rank/prepared_lists.h"

/* Leaves each band's only staircase in `first`. */
static lr_status merge_halves(lr_two_lists *lists, lr_workspace *workspace)
{
    for (lr_band *band = lists->bands; band < lists->bands + lists->band_count; band++) {
        lr_staircase merged = {.ratio = lists->merged_ratio};
        lr_status status = lr_staircase_merge(&band->first, &band->second, band->limit, band->slack,
                                              workspace, &merged);
        lr_staircase_free(&band->first, workspace);
        lr_staircase_free(&band->second, workspace);
        band->first = merged;
        LR_TRY(status);
    }
    return LR_OK;
}

static double real_cost(const lr_band *band, size_t stair)
{
    return fmax(ldexp((double)band->first.stairs[stair].cost, -band->lift), band->floor);
}

/* The stairs that some cost in the band falls on. */
static lr_range stairs_in_use(const lr_band *band)
{
    lr_range used = {0, band->first.length};
    while (used.end > 0 && real_cost(band, used.end - 1) >= band->ceiling) {
        used.end--;
    }
    while (used.begin + 1 < used.end && real_cost(band, used.begin + 1) == band->floor) {
        used.begin++;
    }
    return used;
}

/* Bands are thinned apart, so a bound could fall where they meet. The count does not, so the higher
 * bounds hold too, and their gap is no wider than one of the two. */
static lr_stored_bounds bounds_after(lr_stored_bounds before, lr_count keys, double roundings)
{
    return (lr_stored_bounds){fmax(before.lower, lr_count_log2_down(keys, roundings)),
                              fmax(before.upper, lr_count_log2_up(keys, roundings)),
                              fmax(before.next, lr_log2_next_rank(keys, roundings))};
}

static void write_stairs(const lr_two_lists *lists, lr_prepared *prepared)
{
    double *cost = prepared->costs;
    lr_stored_bounds *bounds = (lr_stored_bounds *)(cost + prepared->length);
    *cost = -INFINITY;
    *bounds = (lr_stored_bounds){0};
    for (size_t b = lists->band_count; b-- > 0;) {
        const lr_band *band = &lists->bands[b];
        lr_range used = stairs_in_use(band);
        for (size_t i = used.begin; i < used.end; i++, cost++, bounds++) {
            cost[1] = real_cost(band, i);
            bounds[1] = bounds_after(*bounds, band->first.stairs[i].keys, band->first.roundings);
        }
    }
}

static lr_status write_block(const lr_two_lists *lists, lr_workspace *workspace,
                             lr_prepared **prepared)
{
    lr_rank_bounds impossible = lists->impossible;
    lr_prepared header = {
        .length = 1,
        .scale = lists->scale,
        .impossible = {impossible.log2_lower, impossible.log2_upper, impossible.log2_best_case}};
    for (size_t b = 0; b < lists->band_count; b++) {
        lr_range used = stairs_in_use(&lists->bands[b]);
        header.length += used.end - used.begin;
    }
    lr_prepared *block = lr_workspace_take(workspace, lr_prepared_size(&header), 1);
    if (!block) {
        return LR_NO_MEMORY;
    }
    *block = header;
    write_stairs(lists, block);
    lr_prepared_seal(block);
    if (block->gap > lists->bits) {
        lr_workspace_release(workspace, block);
        return LR_FAIL(workspace->error, LR_BAD_INPUT, "rounding alone is wider than that");
    }
    *prepared = block;
    return LR_OK;
}

lr_prepare_options lr_prepare_defaults(void)
{
    return (lr_prepare_options){.bits = 1};
}

lr_status lr_prepare(const lr_sorted_table *table, const lr_prepare_options *options,
                     const lr_resources *resources, lr_prepared **prepared, lr_error *error)
{
    lr_workspace workspace = lr_workspace_open(resources, error);
    lr_two_lists lists;
    lr_status status = lr_two_lists_build(table, options, &workspace, &lists);
    if (status == LR_OK) {
        status = merge_halves(&lists, &workspace);
    }
    if (status == LR_OK) {
        status = write_block(&lists, &workspace, prepared);
    }
    if (status == LR_NO_MEMORY || (status == LR_BAD_INPUT && lists.band_count > 0)) {
        lr_error_prefix(error, "cannot bound ranks to within %g bits", lists.bits);
    }
    lr_two_lists_free(&lists, &workspace);
    return status;
}

void lr_prepared_free(lr_prepared *prepared)
{
    lr_workspace workspace = {0}; /* the one that it came from has ended */
    lr_workspace_release(&workspace, prepared);
}

/* The last of the first `length` stairs that costs at most `cost`. The comparison picks a value and
 * not a branch, as it cannot be predicted. */
static size_t stair_at(const double *costs, size_t length, double cost)
{
    size_t stair = 0;
    while (length > 1) {
        size_t half = length / 2;
        stair = costs[stair + half] <= cost ? stair + half : stair;
        length -= half;
    }
    return stair;
}

lr_status lr_prepared_rank(const lr_prepared *prepared, double score, lr_rank_bounds *bounds,
                           lr_error *error)
{
    LR_TRY(lr_score_check(&prepared->scale, score, error));
    const lr_stored_bounds *rank = &prepared->impossible, *likelier = rank;
    if (!lr_score_is_impossible(prepared->scale.kind, score)) {
        lr_tie_window window = lr_score_window(&prepared->scale, score);
        size_t stair = stair_at(prepared->costs, prepared->length, window.tied);
        rank = lr_prepared_bounds(prepared) + stair;
        if (prepared->costs[stair] >= window.likelier) {
            stair = stair_at(prepared->costs, stair, nextafter(window.likelier, -INFINITY));
        }
        likelier = lr_prepared_bounds(prepared) + stair;
    }
    *bounds = (lr_rank_bounds){.log2_lower = rank->lower,
                               .log2_upper = rank->upper,
                               .log2_best_case =
                                   likelier->next < rank->lower ? likelier->next : rank->lower};
    return LR_OK;
}
