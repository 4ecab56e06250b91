/* Scores as fixed-point costs, when there is no key to scale them to.
 *
 * No one scale holds both 1 and 1e300. So the entries are cut into tiers wherever one costs over 32
 * times the one before. A key belongs to the tier of its dearest byte, and is then likelier than
 * every key of a later tier. Each tier has its own scale. Entries ruled out make the last tier. */
#ifndef LR_RANK_ENUMERATE_TIERS_H
#define LR_RANK_ENUMERATE_TIERS_H

#include "rank/enumerate_walk.h"

enum { LR_BYTE_VALUES = 256, LR_TIER_ENTRIES = LR_ENUMERATE_BYTES * LR_BYTE_VALUES };

typedef struct {
    long double cost; /* its range holds any difference or ratio of doubles */
    uint8_t row, value;
} lr_tier_entry;

/* Start from all zeros. Free it after a failure too. */
typedef struct {
    lr_tier_entry *entries; /* by rising cost */
    size_t used;            /* by the tiers up to the present one */
    lr_part_list rows[LR_ENUMERATE_BYTES];
} lr_tiers;

/* Refuses a table that is not valid. */
lr_status lr_tiers_open(const lr_score_table *table, lr_workspace *workspace, lr_tiers *tiers);
void lr_tiers_free(lr_tiers *tiers, lr_workspace *workspace);

/* Fills the rows for the next tier, and returns the cost of its cheapest key: the keys below that
 * are those of earlier tiers. The last tier alone has 2^120 keys, so no search gets past it. */
lr_cost lr_tiers_advance(lr_tiers *tiers);

#endif
