#include "rank/histogram.h"

#include "base/error.h"
#include "base/parallel.h"
#include "base/sizes.h"
#include "kernels/kernels.h"
#include "rank/count.h"
#include "rank/esrank.h"

#include <math.h>
#include <string.h>

/* Plain doubles count this many keys. */
#define MOST_KEY_BITS 1000

/* These take 50 MB. */
#define MOST_REFINED_BINS 0x1p20

/* Puts a cost into bin floor(cost * factor / 2^64); a factor of 0 leaves it as it is. */
typedef struct {
    const lr_costs *costs;
    uint64_t factor;
    size_t length; /* bins up to that of `tied` */
    lr_kernels kernels;
    lr_workspace *workspace;
    double *arrays[3]; /* the keys in each bin */
    size_t *tally;
    lr_tap *taps;
    unsigned __int128 rounded_off; /* at most this much, in 2^-64 bins, from any key's cost */
    double roundings;
} histogram;

static size_t whole_blocks(size_t length)
{
    return lr_divide_up(length, LR_CONVOLVED) * LR_CONVOLVED;
}

static size_t bytes_needed(size_t length)
{
    return (whole_blocks(length) + LR_CONVOLVED) *
           (3 * sizeof(double) + sizeof(size_t) + sizeof(lr_tap));
}

static unsigned __int128 in_bins(uint64_t factor, lr_cost cost)
{
    return factor ? (unsigned __int128)(uint64_t)cost * factor : (unsigned __int128)cost << 64;
}

/* Returns the number of taps. The first is at 0, where the row's best entry lies. */
static size_t tally_row(histogram *h, lr_cost_row row)
{
    size_t *tally = h->tally;
    uint64_t factor = h->factor, most_rounded = 0;
    for (size_t i = 0; i < row.length; i++) {
        unsigned __int128 position = in_bins(factor, row.costs[i]);
        tally[(size_t)(position >> 64)]++;
        most_rounded = lr_max(most_rounded, (uint64_t)position);
    }
    h->rounded_off += most_rounded;
    size_t taps = 0;
    for (size_t bin = 0, left = row.length; left; bin++) {
        size_t entries = tally[bin];
        h->taps[taps] = (lr_tap){bin, (double)(int64_t)entries};
        taps += entries != 0;
        left -= entries;
        tally[bin] = 0;
    }
    return taps;
}

/* Leaves the keys over these rows in `*keys`, which trades places with `*spare`. Both start zeroed.
 */
static lr_status convolve_rows(histogram *h, lr_range rows, double **keys, double **spare)
{
    size_t used = 1;
    (*keys)[0] = 1;
    for (size_t r = rows.begin; r < rows.end; r++) {
        LR_TRY(lr_poll(h->workspace->resources, h->workspace->error));
        size_t taps = tally_row(h, h->costs->rows[r]);
        used = lr_min(used + h->taps[taps - 1].offset, h->length);
        h->roundings += (double)taps + 1;
        if (r == rows.begin) {
            for (size_t i = 0; i < taps; i++) {
                (*keys)[h->taps[i].offset] = h->taps[i].weight;
            }
            continue;
        }
        double *result = *spare;
        h->kernels.convolve(*keys, h->taps, taps, whole_blocks(used), result);
        *spare = *keys;
        *keys = result;
    }
    return LR_OK;
}

/* The keys in the first `bins` bins, from one half's counts and the other's running totals. */
static double keys_within(const double *counts, const double *totals, size_t bins)
{
    double sum = 0;
    for (size_t i = 0; i < bins; i++) {
        sum += counts[i] * totals[bins - 1 - i];
    }
    return sum;
}

static lr_rank_bounds read_bounds(histogram *h, const double *first, double *second)
{
    for (size_t i = 1; i < h->length; i++) {
        second[i] += second[i - 1];
    }
    size_t sure_bins = 0; /* whose keys are all strictly likelier */
    if (h->costs->likelier >= 0 && in_bins(h->factor, h->costs->likelier) >= h->rounded_off) {
        sure_bins = (size_t)((in_bins(h->factor, h->costs->likelier) - h->rounded_off) >> 64) + 1;
    }
    lr_count rank = {1 + keys_within(first, second, sure_bins),
                     keys_within(first, second, h->length), 0};
    double roundings = h->roundings + 2 * (double)h->length + 2;
    double lower = fmax(lr_count_log2_down(rank, roundings), 0);
    return (lr_rank_bounds){lower, lr_count_log2_up(rank, roundings), lower, LR_RANK_HISTOGRAM};
}

static lr_status count_keys(const lr_costs *costs, uint64_t factor, lr_workspace *workspace,
                            lr_rank_bounds *bounds)
{
    histogram h = {.costs = costs,
                   .factor = factor,
                   .length = (size_t)(in_bins(factor, costs->tied) >> 64) + 1,
                   .kernels = lr_kernels_in_use(),
                   .workspace = workspace};
    double *memory = lr_workspace_take(workspace, bytes_needed(h.length), 1);
    if (!memory) {
        return LR_NO_MEMORY;
    }
    size_t stride = LR_CONVOLVED + whole_blocks(h.length);
    for (size_t i = 0; i < 3; i++) {
        h.arrays[i] = memory + i * stride + LR_CONVOLVED;
    }
    h.tally = (size_t *)(memory + 3 * stride);
    h.taps = (lr_tap *)(h.tally + stride);
    memset(memory, 0, stride * (3 * sizeof(double) + sizeof(size_t)));

    size_t middle = costs->row_count / 2;
    lr_status status = convolve_rows(&h, (lr_range){0, middle}, &h.arrays[0], &h.arrays[2]);
    if (status == LR_OK) {
        memset(h.arrays[2], 0, whole_blocks(h.length) * sizeof(double));
        status =
            convolve_rows(&h, (lr_range){middle, costs->row_count}, &h.arrays[1], &h.arrays[2]);
    }
    if (status == LR_OK) {
        *bounds = read_bounds(&h, h.arrays[0], h.arrays[1]);
    }
    lr_workspace_release(workspace, memory);
    return status;
}

/* At least log2 of the number of keys. */
static size_t key_bits(const lr_costs *costs)
{
    size_t bits = 0;
    for (size_t r = 0; r < costs->row_count; r++) {
        bits += lr_bit_length(costs->rows[r].length - 1);
    }
    return bits;
}

lr_status lr_histogram_count(const lr_costs *binned, lr_workspace *workspace,
                             lr_rank_bounds *bounds)
{
    if (key_bits(binned) <= MOST_KEY_BITS) {
        return count_keys(binned, 0, workspace, bounds);
    }
    /* Unthinned staircases are histograms too, with counts of any size. */
    LR_TRY(lr_esrank(binned, 0, workspace, bounds));
    bounds->log2_lower = bounds->log2_best_case;
    bounds->method = LR_RANK_HISTOGRAM;
    return LR_OK;
}

lr_status lr_histogram_refine(const lr_costs *costs, double bits, double low_bits,
                              lr_workspace *workspace, lr_rank_bounds *bounds, bool *proved)
{
    *proved = false;
    if (key_bits(costs) > MOST_KEY_BITS) {
        return LR_OK;
    }
    /* Without ties the gap is about rows * slope / bins, where the slope is how many bits the rank
     * would gain if the key's cost doubled at its present rate. That is rarely above the key's
     * size. */
    double rows = (double)costs->row_count;
    double most_bins =
        fmin(2 * rows * fmax((double)key_bits(costs), 64) / fmin(bits, 1), MOST_REFINED_BINS);
    double bins = 8 * rows - 1, last_gap = INFINITY;
    while (bins <= most_bins) {
        LR_TRY(
            count_keys(costs, (uint64_t)(bins * 0x1p64 / (double)costs->tied), workspace, bounds));
        double gap = bounds->log2_upper - bounds->log2_lower;
        *proved = gap <= bits || bounds->log2_upper <= low_bits;
        if (*proved || gap > 0.9 * last_gap) {
            break;
        }
        last_gap = gap;
        bins = (double)whole_blocks(
                   (size_t)fmin(bins * fmax(1.05 * gap / bits, 1.25), 2 * most_bins)) -
               1;
    }
    return LR_OK;
}
