/* Keys as sums of parts, one from each of several sorted lists, and a walk over those whose cost
 * lies in a range. */
#ifndef LR_RANK_ENUMERATE_WALK_H
#define LR_RANK_ENUMERATE_WALK_H

#include "kernels/aes_kernels.h"
#include "rank/costs.h"

#include <leakrank/enumerate.h>

/* No key costs more than LR_DEAREST_KEY, and LR_NO_KEY may be added to any key's cost. */
#define LR_DEAREST_KEY ((lr_cost)1 << 61)
#define LR_NO_KEY ((lr_cost)1 << 62)

/* The cheapest values of some of the key's bytes; the other bytes of each part are 0. */
typedef struct {
    lr_aes_block *parts;
    lr_cost *costs; /* rising from 0; costs[length] is the least left out, or LR_NO_KEY */
    size_t length;
} lr_part_list;

/* Each outer choice, of one part from every list but the first, leaves a run of the first list.
 * Where the lists before some list can afford only their free parts, the run lies in that list.
 * A copy of a walk goes on by itself. */
typedef struct {
    const lr_part_list *lists;
    size_t list_count;
    lr_cost above, up_to;
    size_t chosen[LR_ENUMERATE_BYTES];
    lr_cost spent[LR_ENUMERATE_BYTES + 1];    /* on the parts from this list onwards */
    lr_cost least_before[LR_ENUMERATE_BYTES]; /* the cheapest second part of an earlier list */
    size_t run_list;
    lr_range run;     /* empty only once the walk has ended */
    size_t run_start; /* run.begin before any key was taken */
    lr_cost beyond;   /* at the end: the least cost of a key above the range, or LR_NO_KEY */
} lr_key_walk;

/* Over the keys with above < cost <= up_to. No list may have left out a part that is so cheap. */
lr_key_walk lr_key_walk_start(const lr_part_list *lists, size_t list_count, lr_cost above,
                              lr_cost up_to);

/* Both return how many keys they passed, which is less than `most` only at the end. */

/* Raises `*dearest` to the highest cost among them. */
uint64_t lr_key_walk_skip(lr_key_walk *walk, uint64_t most, lr_cost *dearest);

/* May write up to LR_KEY_WALK_OVERRUN blocks past `most`, and read as many past a list's parts. */
size_t lr_key_walk_read(lr_key_walk *walk, size_t most, lr_aes_block *keys);

enum { LR_KEY_WALK_OVERRUN = 4 };

/* Leaves the entries for the caller to set. */
lr_status lr_part_list_create(size_t length, lr_workspace *workspace, lr_part_list *list);
void lr_part_list_free(lr_part_list *list, lr_workspace *workspace);

/* The sums of a part from each that cost at most `reach`. If there are more than `most`, the result
 * has length 0 and needs no freeing. */
lr_status lr_part_list_merge(lr_part_list a, lr_part_list b, lr_cost reach, size_t most,
                             lr_workspace *workspace, lr_part_list *merged);

#endif
