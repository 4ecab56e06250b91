/* A node has no more stairs than its merge has pairs, than there are costs on the table's lattice,
 * or than thinning leaves. A merge has no more pairs than there are keys up to the true key's cost.
 */
#include "rank/forecast.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/sizes.h"
#include "rank/shares.h"
#include "rank/sort.h"
#include "rank/staircase.h"

#include <math.h>

/* In all merges: some minutes of work. */
#define MOST_PAIRS 0x1p37

enum { BINS = 256, SAMPLE = 4096, HASH_BITS = 16 };

typedef struct {
    double key_bits; /* of the keys up to `tied` */
    double span;     /* of their costs */
    double distinct; /* costs, in a leaf */
} node;

typedef struct {
    const lr_costs *costs;
    double step; /* of the lattice */
    lr_tagged_cost sample[2 * SAMPLE];
    node nodes[]; /* the root is 1, and the children of i are 2i and 2i + 1 */
} survey;

typedef struct {
    double stairs, pairs, bytes;
} effort;

/* Differences of costs on a lattice stay on it. Elsewhere, each round of differences between
 * neighbours brings the least one some SAMPLE times closer to 0. */
static double lattice_step(const lr_costs *costs, lr_tagged_cost *sample)
{
    size_t count = 0, each = SAMPLE / costs->row_count;
    for (size_t r = 0; r < costs->row_count; r++) {
        lr_cost_row row = costs->rows[r];
        for (size_t i = 0, taken = lr_min(each, row.length); i < taken; i++) {
            sample[count++] = (lr_tagged_cost){row.costs[i * row.length / taken], 0};
        }
    }
    lr_cost step = costs->tied;
    for (int round = 0; round < 4; round++) {
        lr_sort_by_cost(sample, sample + SAMPLE, count);
        for (size_t i = count; i-- > 0;) {
            sample[i].cost -= i ? sample[i - 1].cost : 0;
            step = sample[i].cost > costs->slack && sample[i].cost < step ? sample[i].cost : step;
        }
    }
    return fmax((double)step, 1);
}

/* Counts hashes. With a quarter of them taken, about 1 cost in 8 has been missed. */
static double distinct_costs(lr_cost_row row)
{
    uint64_t seen[(1 << HASH_BITS) / 64] = {0};
    size_t count = 0;
    for (size_t i = 0; i < row.length; i++) {
        uint64_t hash = (uint64_t)row.costs[i] * 0x9e3779b97f4a7c15 >> (64 - HASH_BITS);
        count += !(seen[hash / 64] >> hash % 64 & 1);
        seen[hash / 64] |= (uint64_t)1 << hash % 64;
    }
    return (double)(count < (1 << HASH_BITS) / 4 ? count : row.length);
}

/* `shares` starts zeroed, and gets each bin's share of the node's keys. */
static void survey_node(survey *s, lr_range rows, size_t index, double *shares)
{
    node *n = &s->nodes[index];
    double tied = (double)s->costs->tied, total = 0;
    if (lr_range_length(rows) == 1) {
        lr_cost_row row = s->costs->rows[rows.begin];
        lr_cost largest = 0;
        double scale = (BINS - 1) / fmax(tied, 1);
        for (size_t i = 0; i < row.length; i++) {
            shares[(int)((double)row.costs[i] * scale)]++;
            largest = row.costs[i] > largest ? row.costs[i] : largest;
        }
        *n = (node){0, (double)largest, distinct_costs(row)};
    } else {
        double first[BINS] = {0}, second[BINS] = {0};
        survey_node(s, lr_first_half(rows), 2 * index, first);
        survey_node(s, lr_second_half(rows), 2 * index + 1, second);
        for (size_t i = 0; i < BINS; i++) {
            for (size_t j = 0; first[i] > 0 && i + j < BINS; j++) {
                shares[i + j] += first[i] * second[j];
            }
        }
        const node *a = &s->nodes[2 * index], *b = a + 1;
        *n = (node){a->key_bits + b->key_bits, fmin(a->span + b->span, tied), 0};
    }
    for (size_t i = 0; i < BINS; i++) {
        total += shares[i];
    }
    n->key_bits += log2(total);
    for (size_t i = 0; i < BINS; i++) {
        /* The floor keeps the best key's bin from underflow. */
        shares[i] = shares[i] > 0 ? fmax(shares[i] / total, 0x1p-500) : 0;
    }
}

/* Release it through the workspace. */
static survey *survey_table(const lr_costs *costs, lr_workspace *workspace)
{
    survey *s = lr_workspace_take(workspace, sizeof *s + 4 * costs->row_count * sizeof(node), 1);
    if (s) {
        double shares[BINS] = {0};
        s->costs = costs;
        s->step = lattice_step(costs, s->sample);
        survey_node(s, (lr_range){0, costs->row_count}, 1, shares);
    }
    return s;
}

/* Each key has a stair until the count reaches 1 / growth. From there it grows by that share. */
static double thinned_stairs(double key_bits, double share_bits)
{
    double growth = M_LN2 * share_bits;
    return growth > 0 ? (1 + fmax(M_LN2 * key_bits + log(growth), 0)) / growth : INFINITY;
}

static effort effort_of(const survey *s, lr_range rows, size_t index, double bits_per_share)
{
    const node *n = &s->nodes[index];
    effort e = {.stairs = n->distinct};
    double held = 0;
    if (lr_range_length(rows) > 1) {
        effort a = effort_of(s, lr_first_half(rows), 2 * index, bits_per_share);
        effort b = effort_of(s, lr_second_half(rows), 2 * index + 1, bits_per_share);
        double pairs = index == 1 ? 0 : fmin(a.stairs * b.stairs, exp2(n->key_bits));
        e = (effort){pairs, a.pairs + b.pairs + pairs,
                     fmax(a.bytes, a.stairs * sizeof(lr_stair) + b.bytes)};
        held = index == 1 ? 0 : a.stairs + b.stairs;
    }
    double share_bits = bits_per_share * lr_gap_shares_of(s->costs, rows, index < 4).own;
    e.stairs = fmin(fmin(e.stairs, n->span / s->step + 1), thinned_stairs(n->key_bits, share_bits));
    /* A merge copies its inputs, and a staircase that grows is held twice or more while it moves.
     */
    e.bytes = fmax(e.bytes, 2 * (held + e.stairs) * sizeof(lr_stair));
    return e;
}

static lr_status check(const survey *s, double bits, const lr_workspace *workspace, lr_error *error)
{
    effort e =
        effort_of(s, (lr_range){0, s->costs->row_count}, 1, lr_bits_per_share(s->costs, bits));
    if (e.pairs > MOST_PAIRS) {
        return LR_FAIL(error, LR_BAD_INPUT, "the merges would pass the limit of 2^37 pairs");
    }
    if (e.bytes > (double)workspace->bytes_left) {
        return LR_FAIL(error, LR_NO_MEMORY, "the memory limit of %zu bytes is too low",
                       lr_memory_limit(workspace->resources));
    }
    /* Above 2^53 keys, each pair moves both bounds outwards by 2^-52 bits. */
    if (bits > 0 && s->nodes[1].key_bits > 53 && e.pairs * 0x1p-51 > bits) {
        return LR_FAIL(error, LR_BAD_INPUT, "rounding alone is wider than that");
    }
    return LR_OK;
}

lr_status lr_forecast_check(const lr_costs *costs, double bits, lr_workspace *workspace)
{
    survey *s = survey_table(costs, workspace);
    lr_status status = s ? check(s, bits, workspace, workspace->error) : LR_NO_MEMORY;
    lr_workspace_release(workspace, s);
    return status;
}

lr_status lr_forecast_finest_gap(const lr_costs *costs, lr_workspace *workspace, double *bits)
{
    survey *s = survey_table(costs, workspace);
    if (!s) {
        return LR_NO_MEMORY;
    }
    lr_error ignored;
    *bits = INFINITY;
    /* Below 2^-30, the logarithms' own rounding would count too. */
    for (int power = 6; power >= -30 && check(s, ldexp(1, power), workspace, &ignored) == LR_OK;
         power--) {
        *bits = ldexp(1, power);
    }
    lr_workspace_release(workspace, s);
    return LR_OK;
}
