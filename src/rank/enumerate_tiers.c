#include "rank/enumerate_tiers.h"

#include "base/error.h"

#include <math.h>
#include <stdlib.h>

/* Twice the number of rows, so that rounding cannot close the gap between tiers. */
#define TIER_GAP (2 * LR_ENUMERATE_BYTES)

static lr_status check_table(const lr_score_table *table, lr_workspace *workspace)
{
    if (table->row_count != LR_ENUMERATE_BYTES) {
        return LR_FAIL(workspace->error, LR_BAD_INPUT,
                       "AES-128 needs 16 rows, one for each key byte, but the table has %zu",
                       table->row_count);
    }
    for (size_t r = 0; r < LR_ENUMERATE_BYTES; r++) {
        if (table->rows[r].length != LR_BYTE_VALUES) {
            return LR_FAIL(workspace->error, LR_BAD_INPUT,
                           "a key byte needs 256 scores, but row %zu has %zu", r,
                           table->rows[r].length);
        }
    }
    /* Validate through the ranking code, so that both refuse a table with the same message. */
    const size_t any_key[LR_ENUMERATE_BYTES] = {0};
    lr_costs costs;
    LR_TRY(lr_costs_from_scores(table, any_key, 0, workspace, &costs));
    lr_costs_free(&costs, workspace);
    return LR_OK;
}

static void list_row(const lr_score_table *table, uint8_t row, lr_tier_entry *entries)
{
    const double *scores = table->rows[row].scores;
    long double best = scores[0];
    for (size_t value = 1; value < LR_BYTE_VALUES; value++) {
        best = table->kind == LR_COSTS ? fminl(best, scores[value]) : fmaxl(best, scores[value]);
    }
    for (size_t value = 0; value < LR_BYTE_VALUES; value++) {
        long double cost = scores[value] == best ? 0 : fabsl(scores[value] - best);
        if (table->kind == LR_PROBABILITIES && cost > 0) {
            cost = log1pl(cost / fabs(scores[value])); /* a probability may be -0 */
        }
        entries[value] = (lr_tier_entry){cost, row, (uint8_t)value};
    }
}

static int by_cost(const void *first, const void *second)
{
    const lr_tier_entry *a = first, *b = second;
    return a->cost != b->cost ? (a->cost > b->cost) - (a->cost < b->cost) : a->value - b->value;
}

lr_status lr_tiers_open(const lr_score_table *table, lr_workspace *workspace, lr_tiers *tiers)
{
    LR_TRY(check_table(table, workspace));
    lr_tier_entry *entries = lr_workspace_take(workspace, LR_TIER_ENTRIES, sizeof *entries);
    if (!entries) {
        return LR_NO_MEMORY;
    }
    tiers->entries = entries;
    for (size_t r = 0; r < LR_ENUMERATE_BYTES; r++) {
        LR_TRY(lr_part_list_create(LR_BYTE_VALUES, workspace, &tiers->rows[r]));
        list_row(table, (uint8_t)r, entries + r * LR_BYTE_VALUES);
    }
    qsort(entries, LR_TIER_ENTRIES, sizeof *entries, by_cost);

    /* A finite cost for what is ruled out keeps those keys in the order of their other bytes. */
    long double ruled_out = 1;
    for (size_t i = 0; i < LR_TIER_ENTRIES; i++) {
        if (isinf(entries[i].cost)) {
            entries[i].cost = ruled_out;
        } else if (entries[i].cost > 0) {
            ruled_out = 2 * TIER_GAP * entries[i].cost;
        }
    }
    return LR_OK;
}

void lr_tiers_free(lr_tiers *tiers, lr_workspace *workspace)
{
    for (size_t r = 0; r < LR_ENUMERATE_BYTES; r++) {
        lr_part_list_free(&tiers->rows[r], workspace);
    }
    lr_workspace_release(workspace, tiers->entries);
}

static void append_entry(lr_tiers *tiers, const lr_tier_entry *entry, lr_cost cost)
{
    lr_part_list *row = &tiers->rows[entry->row];
    lr_aes_block part = {0};
    part[entry->row / 4] = (uint32_t)entry->value << 8 * (entry->row % 4);
    row->parts[row->length] = part;
    row->costs[row->length++] = cost;
    row->costs[row->length] = LR_NO_KEY;
}

lr_cost lr_tiers_advance(lr_tiers *tiers)
{
    const lr_tier_entry *entries = tiers->entries;
    size_t first = tiers->used, end = first + 1;
    while (end < LR_TIER_ENTRIES && entries[end].cost <= TIER_GAP * entries[end - 1].cost) {
        end++;
    }
    tiers->used = end;
    for (size_t r = 0; r < LR_ENUMERATE_BYTES; r++) {
        tiers->rows[r].length = 0;
    }
    /* The first tier is the entries of cost 0. In the others, an entry costs at least one unit,
     * and so stays above any key of the tiers before. */
    lr_cost dearest = LR_DEAREST_KEY / LR_ENUMERATE_BYTES - 1, cheapest = 0;
    long double scale = first == 0 ? 0 : dearest / entries[end - 1].cost;
    for (size_t i = 0; i < end; i++) {
        lr_cost cost = (lr_cost)(entries[i].cost * scale) + (first > 0 && i >= first);
        append_entry(tiers, &entries[i], cost);
        cheapest = i == first ? cost : cheapest;
    }
    return cheapest;
}
