/* All keys, in shells of rising cost. A shell either holds fewer keys than came before it, or holds
 * keys of one cost only. So in whatever order a shell is tried, a key is reached in less than twice
 * its rank. Costs are whole numbers, so each key is in exactly one shell. */
#ifndef LR_RANK_ENUMERATE_ORDER_H
#define LR_RANK_ENUMERATE_ORDER_H

#include "rank/enumerate_tiers.h"

/* Holds pointers into itself, so do not move it. */
typedef struct {
    lr_workspace workspace;
    lr_tiers tiers;
    uint64_t limit, given;
    size_t longest_list;                    /* that the memory limit allows */
    lr_part_list lists[LR_ENUMERATE_BYTES]; /* the rows, merged as far as it pays */
    bool is_merged[LR_ENUMERATE_BYTES];
    size_t list_count;
    lr_cost reach;     /* the lists serve costs up to this */
    lr_cost width;     /* a guess at the next shell's width */
    lr_key_walk shell; /* what has not been given of the present shell */
} lr_key_order;

/* For the first `limit` keys, up to 2^62. Free it after a failure too. */
lr_status lr_key_order_open(const lr_score_table *table, uint64_t limit,
                            const lr_resources *resources, lr_error *error, lr_key_order *order);
void lr_key_order_free(lr_key_order *order);

/* Begins the next shell, once the present one is used up and while `given` is below the limit.
 * `*most` bounds how many keys it will give. Walks of earlier shells are no longer valid. */
lr_status lr_key_order_next_shell(lr_key_order *order, uint64_t *most);

/* Gives away the first keys of `*walk`, and returns how many: up to `most`, or 0 once the shell is
 * used up or the limit reached. */
uint64_t lr_key_order_take(lr_key_order *order, uint64_t most, lr_key_walk *walk);

#endif
