#include "attacks/mia/ceiling.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/sizes.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Over the bound's own 1.025, this allows 2^-11 for the root, and 2^-10 for adding up and
 * scaling 600 floats. Rounding also moves each n - u by up to 2^-21 u, which adds at most 2^-10 of
 * the sum plus 2^-31 q. The exact value's fixed point is off by under 2^-32 q. */
#define FACTOR 1.028F
#define SLACK_A_TRACE 0x1p-30F

bool lr_ceilings_apply(const lr_cells *cells)
{
    return cells->filters && cells->counts->edge_layers == 1 && cells->kernels.add_divergences;
}

static void pack_levels(lr_ceilings *self, size_t subkey)
{
    const lr_cells *cells = self->cells;
    size_t inputs = cells->guesses;
    unsigned room = 32 - lr_bit_length(inputs - 1), used = room; /* the transform takes the rest */
    uint32_t *filter = NULL;
    for (size_t level = 0, at = subkey * cells->levels; level < cells->levels; level++, at++) {
        const uint32_t *size = cells->level_sizes + subkey * inputs * cells->levels + level;
        uint32_t digits = 1;
        for (size_t guess = 0; guess < inputs; guess++, size += cells->levels) {
            self->sizes[at * inputs + guess] = (float)*size;
            digits |= *size;
        }
        unsigned bits = lr_bit_length(digits);
        if (!filter || used + bits > room) {
            filter = self->filters + at * inputs;
            used = 0;
        }
        for (size_t i = 0; i < inputs; i++) {
            filter[i] += cells->filters[at * inputs + i] << used;
        }
        self->levels[at] = (lr_packed_level){((1U << bits) - 1) << used, self->sizes + at * inputs};
        used += bits;
    }
}

static void list_members(lr_ceilings *self, size_t subkey)
{
    const lr_cells *cells = self->cells;
    const lr_level *level_of = lr_target_levels(cells->counts->base.target, subkey, 0);
    uint16_t *member = self->members + subkey * cells->guesses;
    for (size_t level = 0; level < cells->levels; level++) {
        const uint16_t *first = member;
        for (size_t input = 0; input < cells->guesses; input++) {
            if (level_of[input] == level) {
                *member++ = (uint16_t)input;
            }
        }
        self->member_counts[subkey * cells->levels + level] = (uint16_t)(member - first);
    }
}

lr_status lr_ceilings_create(const lr_cells *cells, size_t window, lr_ceilings *ceilings,
                             lr_error *error)
{
    size_t subkeys = cells->counts->base.target->info.subkeys, levels = subkeys * cells->levels;
    *ceilings = (lr_ceilings){cells,
                              window,
                              lr_allocate(levels * cells->guesses, sizeof(float)),
                              lr_allocate(levels, sizeof(lr_packed_level)),
                              lr_allocate_zeroed(levels * cells->guesses, sizeof(uint32_t)),
                              lr_allocate(subkeys * cells->guesses, sizeof(uint16_t)),
                              lr_allocate(levels, sizeof(uint16_t))};
    if (!ceilings->sizes || !ceilings->levels || !ceilings->filters || !ceilings->members ||
        !ceilings->member_counts) {
        lr_ceilings_free(ceilings);
        return LR_OUT_OF_MEMORY(error);
    }
    for (size_t subkey = 0; subkey < subkeys; subkey++) {
        pack_levels(ceilings, subkey);
        list_members(ceilings, subkey);
    }
    return LR_OK;
}

void lr_ceilings_free(lr_ceilings *ceilings)
{
    free(ceilings->sizes);
    free(ceilings->levels);
    free(ceilings->filters);
    free(ceilings->members);
    free(ceilings->member_counts);
    *ceilings = (lr_ceilings){0};
}

/* `word` has its window and prior. Leaves the shares of the layer's positions in `shares`. */
static bool add_layer(const lr_ceilings *self, size_t subkey, const lr_bin_counts *by_input,
                      lr_packed_cells word, float *shares, float *sums)
{
    const lr_cells *cells = self->cells;
    size_t inputs = cells->guesses, sizes[LR_MOST_WINDOWS];
    lr_bin_counts spectrum[LR_MAX_INPUTS], by_guess[LR_MAX_GUESSES];
    cells->kernels.walsh_counts(by_input, NULL, inputs, 0, spectrum);
    float share = 1 / (float)cells->counts->base.traces;
    for (size_t i = lr_window_sizes(&spectrum[0], word.window, sizes); i-- > 0;) {
        shares[i] = sizes[i] ? (float)(int64_t)sizes[i] * share : 0x1p-40F;
    }
    word.by_guess = by_guess;
    word.guesses = inputs;
    word.shares = shares;
    for (size_t at = subkey * cells->levels, end = at + cells->levels; at < end;) {
        word.levels = self->levels + at;
        word.level_count = 1;
        while (at + word.level_count < end && !(word.levels[word.level_count].mask & 1)) {
            word.level_count++;
        }
        cells->kernels.walsh_counts(spectrum, self->filters + at * inputs, inputs,
                                    lr_bit_length(inputs - 1), by_guess);
        cells->kernels.add_divergences(&word, sums);
        at += word.level_count;
    }
    return lr_cells_within_traces(cells, &spectrum[0]);
}

bool lr_ceilings_of(const lr_ceilings *ceilings, size_t subkey, const lr_bin_counts *by_input,
                    float *by_guess)
{
    const lr_cells *cells = ceilings->cells;
    float shares[LR_MOST_WINDOWS], factor = FACTOR / (float)ceilings->window;
    float slack = SLACK_A_TRACE * (float)cells->counts->base.traces;
    memset(by_guess, 0, cells->guesses * sizeof *by_guess);
    bool sound = add_layer(ceilings, subkey, by_input,
                           (lr_packed_cells){.window = ceilings->window}, shares, by_guess);
    for (size_t guess = 0; guess < cells->guesses; guess++) {
        by_guess[guess] = by_guess[guess] * factor + slack;
    }
    return sound;
}

/* Add the prior's weights c to the counts, and A to the levels' sizes m. By Stirling's series,
 * whose remainder falls from below 1 / 12x, a level's factor is then at most its part of q * MI,
 * less ln(count / c) / 2 for each cell, plus ln(1 + m / A) / 2 + 1 / 12A. Levels of one size make
 * the sum of that last part greatest. */
bool lr_factor_ceilings(const lr_ceilings *ceilings, size_t subkey, const lr_bin_counts *by_input,
                        size_t values, double *by_guess)
{
    const double slack_a_cell = 0x1p-8; /* for adding up the logarithms as floats */
    const lr_cells *cells = ceilings->cells;
    float shares[LR_MOST_WINDOWS] = {0}, sums[LR_MAX_GUESSES] = {0}, logs[LR_MAX_GUESSES] = {0};
    lr_packed_cells word = {.window = 1, .prior = (float)values, .logs = logs};
    double traces = (double)cells->counts->base.traces, levels = (double)cells->levels;
    double each_level = log1p(traces / levels / word.prior) / 2 + 1 / (12.0 * word.prior);
    for (size_t first = 0; first < values; first += LR_LAYER_BINS, by_input += cells->guesses) {
        if (!add_layer(ceilings, subkey, by_input, word, shares, sums)) {
            return false;
        }
        double weights = 1;
        for (size_t bin = 0; bin < LR_LAYER_BINS; bin++) {
            weights *= (double)shares[bin] * word.prior;
        }
        each_level += log(weights) / 2 + LR_LAYER_BINS * slack_a_cell;
    }
    for (size_t guess = 0; guess < cells->guesses; guess++) {
        by_guess[guess] = FACTOR * sums[guess] - M_LN2 / 2 * logs[guess] +
                          (levels * each_level + SLACK_A_TRACE * traces);
    }
    return true;
}

void lr_ceilings_cells(const lr_ceilings *ceilings, size_t subkey, const lr_bin_counts *by_input,
                       size_t guess, lr_bin_counts *by_level)
{
    const lr_cells *cells = ceilings->cells;
    lr_partition levels = {ceilings->members + subkey * cells->guesses,
                           ceilings->member_counts + subkey * cells->levels, cells->levels};
    cells->kernels.sum_counts(by_input, levels, guess, by_level);
}
