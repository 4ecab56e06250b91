#include "rank/sort.h"

#include "base/sizes.h"

#include <string.h>

#define FEW_ITEMS 16
#define MAX_BUCKET_BITS 9

static void insertion_sort(lr_tagged_cost *items, size_t count)
{
    for (size_t next = 1; next < count; next++) {
        lr_tagged_cost item = items[next];
        size_t place = next;
        for (; place > 0 && items[place - 1].cost > item.cost; place--) {
            items[place] = items[place - 1];
        }
        items[place] = item;
    }
}

/* Leaves each item within FEW_ITEMS of its place. Each level takes at least 6 bits off the range of
 * the costs, so there are at most 11. */
static void distribute(lr_tagged_cost *items, lr_tagged_cost *spare, size_t count)
{
    lr_cost least = items[0].cost, most = least;
    for (size_t i = 1; i < count; i++) {
        least = items[i].cost < least ? items[i].cost : least;
        most = items[i].cost > most ? items[i].cost : most;
    }
    if (least == most) {
        return;
    }
    size_t range_bits = lr_bit_length((uint64_t)(most - least));
    size_t bucket_bits = lr_min(lr_bit_length(count) + 1, MAX_BUCKET_BITS);
    size_t shift = range_bits - lr_min(range_bits, bucket_bits);
    size_t buckets = (size_t)((most - least) >> shift) + 1;

    size_t ends[(1 << MAX_BUCKET_BITS) + 1];
    memset(ends, 0, (buckets + 1) * sizeof ends[0]);
    for (size_t i = 0; i < count; i++) {
        ends[((items[i].cost - least) >> shift) + 1]++;
    }
    for (size_t b = 1; b < buckets; b++) {
        ends[b] += ends[b - 1];
    }
    for (size_t i = 0; i < count; i++) {
        spare[ends[(items[i].cost - least) >> shift]++] = items[i];
    }
    memcpy(items, spare, count * sizeof *items);
    for (size_t b = 0, begin = 0; b < buckets; begin = ends[b++]) {
        if (ends[b] - begin > FEW_ITEMS) {
            distribute(items + begin, spare, ends[b] - begin);
        }
    }
}

void lr_sort_by_cost(lr_tagged_cost *items, lr_tagged_cost *spare, size_t count)
{
    if (count > FEW_ITEMS) {
        distribute(items, spare, count);
    }
    insertion_sort(items, count);
}
