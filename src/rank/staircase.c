#include "rank/staircase.h"

#include "base/error.h"
#include "base/sizes.h"
#include "rank/sort.h"

#include <string.h>

void lr_staircase_free(lr_staircase *staircase, lr_workspace *workspace)
{
    lr_workspace_release(workspace, staircase->stairs);
    *staircase = (lr_staircase){0};
}

lr_status lr_staircase_reserve(lr_staircase *staircase, size_t extra, lr_workspace *workspace)
{
    if (extra <= staircase->capacity - staircase->length) {
        return LR_OK;
    }
    size_t capacity = staircase->length + lr_max(extra, staircase->length);
    lr_stair *stairs = lr_workspace_take(workspace, capacity, sizeof *stairs);
    if (!stairs) {
        return LR_NO_MEMORY;
    }
    if (staircase->length > 0) {
        memcpy(stairs, staircase->stairs, staircase->length * sizeof *stairs);
    }
    lr_workspace_release(workspace, staircase->stairs);
    staircase->stairs = stairs;
    staircase->capacity = capacity;
    return LR_OK;
}

lr_status lr_staircase_append(lr_staircase *staircase, lr_cost cost, lr_count keys,
                              lr_workspace *workspace)
{
    if (staircase->length > 0 && cost <= staircase->stairs[staircase->length - 1].cost) {
        staircase->stairs[staircase->length - 1].keys = keys;
        return LR_OK;
    }
    LR_TRY(lr_staircase_reserve(staircase, 1, workspace));
    lr_staircase_extend(staircase, cost, keys);
    return LR_OK;
}

lr_status lr_staircase_leaf(lr_cost_row row, lr_workspace *workspace, lr_staircase *leaf)
{
    lr_tagged_cost *sorted = lr_workspace_take(workspace, row.length, 2 * sizeof *sorted);
    if (!sorted) {
        return LR_NO_MEMORY;
    }
    for (size_t i = 0; i < row.length; i++) {
        sorted[i] = (lr_tagged_cost){row.costs[i], i};
    }
    lr_sort_by_cost(sorted, sorted + row.length, row.length);

    lr_status status = lr_staircase_reserve(leaf, lr_min(row.length, 256), workspace);
    for (size_t i = 0; i < row.length && status == LR_OK; i++) {
        if (i + 1 < row.length && sorted[i + 1].cost == sorted[i].cost) {
            continue;
        }
        status = lr_staircase_reserve(leaf, 1, workspace);
        if (status == LR_OK) {
            lr_staircase_extend(leaf, sorted[i].cost, lr_count_of(i + 1));
        }
    }
    lr_workspace_release(workspace, sorted);
    return status;
}

lr_count lr_staircase_query(const lr_staircase *a, const lr_staircase *b, lr_cost cost)
{
    lr_count keys = {0};
    size_t end = b->length;
    for (size_t i = 0; i < a->length; i++) {
        while (end > 0 && a->stairs[i].cost + b->stairs[end - 1].cost > cost) {
            end--;
        }
        if (end == 0) {
            break;
        }
        lr_count pairs = lr_count_multiply(lr_staircase_rise(a, i), b->stairs[end - 1].keys);
        keys = lr_count_add(keys, pairs);
    }
    return keys;
}

size_t lr_staircase_pairs(const lr_staircase *a, const lr_staircase *b, lr_cost cost)
{
    size_t pairs = 0, end = b->length;
    for (size_t i = 0; i < a->length; i++) {
        while (end > 0 && a->stairs[i].cost + b->stairs[end - 1].cost > cost) {
            end--;
        }
        pairs += end;
    }
    return pairs;
}

double lr_staircase_roundings(const lr_staircase *a, const lr_staircase *b, size_t terms)
{
    /* Two rises, their product, and one for all that a change of scale drops. */
    return a->roundings + b->roundings + (double)terms + 4;
}
