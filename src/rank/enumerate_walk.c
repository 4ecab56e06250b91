#include "rank/enumerate_walk.h"

#include "base/error.h"
#include "base/sizes.h"
#include "rank/sort.h"

#include <string.h>

/* How many of the first `length` costs are within the budget. Mostly all are, or few. */
static inline size_t affordable(const lr_cost *costs, size_t length, lr_cost budget)
{
    if (length == 0 || costs[length - 1] <= budget) {
        return length;
    }
    size_t span = 1;
    while (span < length && costs[span - 1] <= budget) {
        span *= 4;
    }
    size_t first = 0;
    for (span = lr_min(span, length); span > 1; span -= span / 2) {
        first += costs[first + span / 2 - 1] <= budget ? span / 2 : 0;
    }
    return first;
}

static inline void note_beyond(lr_key_walk *walk, lr_cost cost)
{
    walk->beyond = cost < walk->beyond ? cost : walk->beyond;
}

/* The run can only have moved down since `run_start` and `run.end` were set. */
static inline void locate_run(lr_key_walk *walk)
{
    const lr_cost *costs = walk->lists[0].costs;
    lr_cost spent = walk->spent[1];
    walk->run_list = 0;
    walk->run.end = affordable(costs, walk->run.end, walk->up_to - spent);
    walk->run.begin = walk->run_start = affordable(costs, walk->run_start, walk->above - spent);
    note_beyond(walk, spent + costs[walk->run.end]);
}

/* The rest of list `l` as one run, when each of its parts makes just one key. */
static void locate_tail(lr_key_walk *walk, size_t l)
{
    const lr_part_list *list = &walk->lists[l];
    lr_cost spent = walk->spent[l + 1];
    size_t end = affordable(list->costs, list->length, walk->up_to - spent);
    size_t begin = lr_max(affordable(list->costs, end, walk->above - spent), walk->chosen[l] + 1);
    walk->run_list = l;
    walk->run = (lr_range){begin, end};
    note_beyond(walk, spent + list->costs[end]);
}

/* Counts like an odometer. A list's first part is free, so every choice leads to a key. */
static inline bool find_next_run(lr_key_walk *walk)
{
    for (size_t l = walk->run_list + 1; l < walk->list_count; l++) {
        lr_cost spent = walk->spent[l + 1] + walk->lists[l].costs[walk->chosen[l] + 1];
        if (spent > walk->up_to) {
            note_beyond(walk, spent);
            continue;
        }
        if (spent + walk->least_before[l] > walk->up_to) {
            note_beyond(walk, spent + walk->least_before[l]);
            locate_tail(walk, l);
            return true;
        }
        walk->chosen[l]++;
        walk->spent[l] = spent;
        for (size_t earlier = 1; earlier < l; earlier++) {
            walk->chosen[earlier] = 0;
            walk->spent[earlier] = spent;
            walk->run_start = walk->run.end = walk->lists[0].length;
        }
        locate_run(walk);
        return true;
    }
    return false;
}

static inline void skip_empty_runs(lr_key_walk *walk)
{
    while (walk->run.begin == walk->run.end && find_next_run(walk)) {
    }
}

lr_key_walk lr_key_walk_start(const lr_part_list *lists, size_t list_count, lr_cost above,
                              lr_cost up_to)
{
    lr_key_walk walk = {.lists = lists,
                        .list_count = list_count,
                        .above = above,
                        .up_to = up_to,
                        .run.end = lists[0].length,
                        .run_start = lists[0].length,
                        .beyond = LR_NO_KEY};
    lr_cost least = LR_NO_KEY;
    for (size_t l = 0; l < list_count; l++) {
        walk.least_before[l] = least;
        least = lists[l].costs[1] < least ? lists[l].costs[1] : least;
    }
    locate_run(&walk);
    skip_empty_runs(&walk);
    return walk;
}

uint64_t lr_key_walk_skip(lr_key_walk *walk, uint64_t most, lr_cost *dearest)
{
    uint64_t passed = 0;
    lr_cost highest = *dearest;
    for (size_t count; (count = lr_min(lr_range_length(walk->run), most - passed)) > 0;) {
        passed += count;
        walk->run.begin += count;
        size_t l = walk->run_list;
        lr_cost cost = walk->spent[l + 1] + walk->lists[l].costs[walk->run.begin - 1];
        highest = cost > highest ? cost : highest;
        skip_empty_runs(walk);
    }
    *dearest = highest;
    return passed;
}

size_t lr_key_walk_read(lr_key_walk *walk, size_t most, lr_aes_block *keys)
{
    size_t passed = 0;
    for (size_t count; (count = lr_min(lr_range_length(walk->run), most - passed)) > 0;) {
        lr_aes_block outer = {0};
        for (size_t l = 0; l < walk->run_list; l++) {
            outer |= walk->lists[l].parts[0];
        }
        for (size_t l = walk->run_list + 1; l < walk->list_count; l++) {
            outer |= walk->lists[l].parts[walk->chosen[l]];
        }
        /* Most runs are short. Copying whole groups avoids a mispredicted branch at their end. */
        const lr_aes_block *inner = walk->lists[walk->run_list].parts + walk->run.begin;
        for (size_t done = 0; done < count; done += LR_KEY_WALK_OVERRUN) {
            for (size_t i = 0; i < LR_KEY_WALK_OVERRUN; i++) {
                keys[passed + done + i] = outer | inner[done + i];
            }
        }
        passed += count;
        walk->run.begin += count;
        skip_empty_runs(walk);
    }
    return passed;
}

lr_status lr_part_list_create(size_t length, lr_workspace *workspace, lr_part_list *list)
{
    size_t room = length + LR_KEY_WALK_OVERRUN;
    lr_aes_block *parts = lr_workspace_take(workspace, room, sizeof *parts + sizeof(lr_cost));
    if (!parts) {
        return LR_NO_MEMORY;
    }
    memset(parts + length, 0, LR_KEY_WALK_OVERRUN * sizeof *parts);
    *list = (lr_part_list){parts, (lr_cost *)(parts + room), length};
    return LR_OK;
}

void lr_part_list_free(lr_part_list *list, lr_workspace *workspace)
{
    lr_workspace_release(workspace, list->parts);
    *list = (lr_part_list){0};
}

/* `sums` has room for twice the merged length. */
static void fill_merged(lr_part_list a, lr_part_list b, lr_cost reach, lr_tagged_cost *sums,
                        lr_part_list *merged)
{
    size_t count = 0;
    for (size_t j = 0; b.costs[j] <= reach; j++) {
        for (size_t i = 0; a.costs[i] + b.costs[j] <= reach; i++) {
            sums[count++] = (lr_tagged_cost){a.costs[i] + b.costs[j], j << 32 | i};
        }
    }
    lr_sort_by_cost(sums, sums + count, count);
    for (size_t k = 0; k < count; k++) {
        merged->costs[k] = sums[k].cost;
        merged->parts[k] = a.parts[(uint32_t)sums[k].tag] | b.parts[sums[k].tag >> 32];
    }
}

lr_status lr_part_list_merge(lr_part_list a, lr_part_list b, lr_cost reach, size_t most,
                             lr_workspace *workspace, lr_part_list *merged)
{
    *merged = (lr_part_list){0};
    lr_part_list both[] = {a, b};
    lr_key_walk walk = lr_key_walk_start(both, 2, -1, reach);
    size_t length = lr_key_walk_skip(&walk, most + 1, &(lr_cost){0});
    if (length > most) {
        return LR_OK;
    }
    lr_tagged_cost *sums = lr_workspace_take(workspace, 2 * length, sizeof *sums);
    lr_status status = sums ? lr_part_list_create(length, workspace, merged) : LR_NO_MEMORY;
    if (status == LR_OK) {
        fill_merged(a, b, reach, sums, merged);
        merged->costs[length] = walk.beyond;
    }
    lr_workspace_release(workspace, sums);
    return status;
}
