/* Merging two staircases without storing or sorting all their pairs.
 *
 * The pairs whose costs lie in a window are added into buckets. A bucket that raises the count by
 * little needs no order inside it. Where one raises it by too much, a narrower window starts there,
 * until its buckets hold one cost each or its pairs are few enough to sort. */
#include "base/error.h"
#include "base/parallel.h"
#include "base/sizes.h"
#include "rank/sort.h"
#include "rank/staircase.h"

#include <string.h>

#define FEW_PAIRS 256
#define BUCKETS_PER_STAIR 2
#define NARROWING 8
#define PAIRS_PER_POLL ((size_t)1 << 20)

/* A minute or two of work. It also keeps the rounding of a merge below 2^-15 bits. */
#define MAX_PAIRS ((uint64_t)1 << 36)

typedef struct {
    lr_stair *rises; /* each stair's cost, and what it adds to the one before */
    size_t length;
} rise_list;

typedef struct {
    rise_list a, b;
    lr_range *partners; /* for each rise of `a`, those of `b` that it meets in the window */
    size_t grain_bits;  /* costs less than 2 to this power apart are equal, or may be taken so */
    bool unscaled;      /* both staircases have scale 0 throughout */
    lr_count total;     /* of all pairs below the window */
    size_t unpolled_pairs;
    lr_staircase *merged;
    lr_workspace *workspace;
} merger;

typedef struct {
    lr_cost least, most; /* of its pairs */
    size_t pairs;
    size_t rises; /* of `a`, beyond which there are no partners */
} window;

/* How many rises cost at most `cost`. */
static size_t count_up_to(rise_list list, lr_cost cost)
{
    size_t begin = 0, end = list.length;
    while (begin < end) {
        size_t middle = begin + (end - begin) / 2;
        if (list.rises[middle].cost <= cost) {
            begin = middle + 1;
        } else {
            end = middle;
        }
    }
    return begin;
}

/* Sets the partners for the costs from `from` to `to`, both included. */
static window open_window(merger *m, lr_cost from, lr_cost to)
{
    window w = {.least = to, .most = from, .rises = count_up_to(m->a, to)};
    const lr_stair *b = m->b.rises;
    lr_range partners = {count_up_to(m->b, from - 1), count_up_to(m->b, to)};
    for (size_t i = 0; i < w.rises; i++) {
        lr_cost cost = m->a.rises[i].cost;
        while (partners.begin > 0 && cost + b[partners.begin - 1].cost >= from) {
            partners.begin--;
        }
        while (partners.end > 0 && cost + b[partners.end - 1].cost > to) {
            partners.end--;
        }
        m->partners[i] = partners;
        if (partners.begin < partners.end) {
            lr_cost least = cost + b[partners.begin].cost, most = cost + b[partners.end - 1].cost;
            w.least = least < w.least ? least : w.least;
            w.most = most > w.most ? most : w.most;
            w.pairs += lr_range_length(partners);
        }
    }
    return w;
}

static lr_status merge_by_sorting(merger *m, window w)
{
    lr_tagged_cost sorted[FEW_PAIRS], spare[FEW_PAIRS];
    lr_count keys[FEW_PAIRS];
    size_t count = 0;
    for (size_t i = 0; i < w.rises; i++) {
        for (size_t j = m->partners[i].begin; j < m->partners[i].end; j++, count++) {
            sorted[count] = (lr_tagged_cost){m->a.rises[i].cost + m->b.rises[j].cost, count};
            keys[count] = lr_count_multiply(m->a.rises[i].keys, m->b.rises[j].keys);
        }
    }
    lr_sort_by_cost(sorted, spare, count);
    LR_TRY(lr_staircase_reserve(m->merged, count, m->workspace));
    for (size_t p = 0; p < count;) {
        lr_cost cost = sorted[p].cost;
        for (; p < count && (sorted[p].cost - cost) >> m->grain_bits == 0; p++) {
            m->total = lr_count_add(m->total, keys[sorted[p].tag]);
        }
        lr_staircase_extend(m->merged, cost, m->total);
    }
    return LR_OK;
}

/* The hot loop. The sums stay below the square of LR_COUNT_UNIT. */
static void add_unscaled(lr_stair one, const lr_stair *restrict others, size_t count, size_t shift,
                         lr_count *restrict buckets)
{
    for (size_t j = 0; j < count; j++) {
        lr_count *bucket = &buckets[(one.cost + others[j].cost) >> shift];
        bucket->lower += one.keys.lower * others[j].keys.lower;
        bucket->upper += one.keys.upper * others[j].keys.upper;
    }
}

static void add_scaled(lr_stair one, const lr_stair *restrict others, size_t count, size_t shift,
                       lr_count *restrict buckets)
{
    for (size_t j = 0; j < count; j++) {
        lr_count *bucket = &buckets[(one.cost + others[j].cost) >> shift];
        *bucket = lr_count_add(*bucket, lr_count_multiply(one.keys, others[j].keys));
    }
}

static lr_status fill_buckets(merger *m, window w, size_t shift, lr_count *buckets)
{
    for (size_t i = 0; i < w.rises; i++) {
        lr_stair one = {m->a.rises[i].cost - w.least, m->a.rises[i].keys};
        const lr_stair *others = m->b.rises + m->partners[i].begin;
        size_t count = lr_range_length(m->partners[i]);
        if (m->unscaled) {
            add_unscaled(one, others, count, shift, buckets);
        } else {
            add_scaled(one, others, count, shift, buckets);
        }
        m->unpolled_pairs += count + 1;
        if (m->unpolled_pairs >= PAIRS_PER_POLL) {
            m->unpolled_pairs = 0;
            LR_TRY(lr_poll(m->workspace->resources, m->workspace->error));
        }
    }
    return LR_OK;
}

/* Takes buckets into the staircase up to the first that is too steep, and returns its index. */
static size_t take_gentle_buckets(merger *m, const lr_count *buckets, lr_range range, lr_cost least,
                                  size_t shift)
{
    bool one_cost_each = shift <= m->grain_bits;
    lr_staircase merged = *m->merged; /* copies, which can stay in registers */
    lr_count total = m->total;
    size_t b = range.begin;
    for (; b < range.end; b++) {
        lr_count after = lr_count_add(total, lr_count_normalised(buckets[b]));
        lr_count keys = after;
        if (!one_cost_each) {
            if (!lr_count_within(total, after, merged.ratio) && buckets[b].upper > 0) {
                break;
            }
            keys.lower = lr_count_at_scale(total, after.scale).lower;
        }
        lr_staircase_extend(&merged, least + ((lr_cost)b << shift), keys);
        total = after;
    }
    *m->merged = merged;
    m->total = total;
    return b;
}

static lr_status merge_window(merger *m, window w);

static lr_status empty_buckets(merger *m, window w, size_t shift, const lr_count *buckets,
                               size_t count)
{
    for (size_t b = 0; b < count;) {
        size_t end = lr_min(b + FEW_PAIRS, count);
        LR_TRY(lr_staircase_reserve(m->merged, end - b, m->workspace));
        b = take_gentle_buckets(m, buckets, (lr_range){b, end}, w.least, shift);
        if (b < end) {
            lr_cost from = w.least + ((lr_cost)b << shift);
            b += lr_divide_up(count, NARROWING);
            lr_cost to = b < count ? w.least + ((lr_cost)b << shift) - 1 : w.most;
            LR_TRY(merge_window(m, open_window(m, from, to)));
        }
    }
    return LR_OK;
}

/* Each level narrows the window about NARROWING times, so there are some 20 at most. */
static lr_status merge_window(merger *m, window w)
{
    if (w.pairs <= FEW_PAIRS) {
        return merge_by_sorting(m, w);
    }
    size_t wanted = lr_min(w.pairs / 4, BUCKETS_PER_STAIR * (m->a.length + m->b.length));
    uint64_t span = (uint64_t)(w.most - w.least);
    size_t shift = lr_max(lr_bit_length(span / (2 * wanted)), m->grain_bits);
    size_t count = (size_t)(span >> shift) + 1;
    lr_count *buckets = lr_workspace_take(m->workspace, count, sizeof *buckets);
    if (!buckets) {
        return LR_NO_MEMORY;
    }
    memset(buckets, 0, count * sizeof *buckets);
    lr_status status = fill_buckets(m, w, shift, buckets);
    if (status == LR_OK) {
        status = empty_buckets(m, w, shift, buckets, count);
    }
    lr_workspace_release(m->workspace, buckets);
    return status;
}

/* Also sets, in `cost_bits`, every bit that any cost has. */
static rise_list list_rises(const lr_staircase *staircase, lr_stair *rises, lr_cost *cost_bits)
{
    for (size_t i = 0; i < staircase->length; i++) {
        rises[i] = (lr_stair){staircase->stairs[i].cost, lr_staircase_rise(staircase, i)};
        *cost_bits |= rises[i].cost;
    }
    return (rise_list){rises, staircase->length};
}

static bool is_unscaled(const lr_staircase *staircase)
{
    return staircase->length == 0 || staircase->stairs[staircase->length - 1].keys.scale == 0;
}

lr_status lr_staircase_merge(const lr_staircase *a, const lr_staircase *b, lr_cost limit,
                             lr_cost slack, lr_workspace *workspace, lr_staircase *merged)
{
    size_t bytes = (a->length + b->length) * sizeof(lr_stair) + a->length * sizeof(lr_range);
    lr_stair *rises = lr_workspace_take(workspace, bytes, 1);
    if (!rises) {
        return LR_NO_MEMORY;
    }
    merger m = {.partners = (lr_range *)(rises + a->length + b->length),
                .unscaled = is_unscaled(a) && is_unscaled(b),
                .merged = merged,
                .workspace = workspace};
    lr_cost cost_bits = (lr_cost)1 << 62;
    m.a = list_rises(a, rises, &cost_bits);
    m.b = list_rises(b, rises + a->length, &cost_bits);
    m.grain_bits =
        lr_max((size_t)__builtin_ctzll((uint64_t)cost_bits), lr_bit_length((uint64_t)slack / 2));

    window all = open_window(&m, 0, limit);
    merged->roundings = lr_staircase_roundings(a, b, all.pairs);
    lr_status status = all.pairs <= MAX_PAIRS
                           ? merge_window(&m, all)
                           : LR_FAIL(workspace->error, LR_BAD_INPUT,
                                     "one merge would pass the limit of 2^36 pairs");
    lr_workspace_release(workspace, rises);
    return status;
}
