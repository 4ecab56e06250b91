#ifndef LR_RANK_SORT_H
#define LR_RANK_SORT_H

#include "rank/costs.h"

typedef struct {
    lr_cost cost; /* not negative */
    size_t tag;
} lr_tagged_cost;

/* Into rising order, in linear time. `spare` has room for as many items. */
void lr_sort_by_cost(lr_tagged_cost *items, lr_tagged_cost *spare, size_t count);

#endif
