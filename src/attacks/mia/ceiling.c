#include "attacks/mia/ceiling.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/sizes.h"

#include <stdlib.h>
#include <string.h>

/* Over the bound's own 1.025, this allows 2^-11 for the root, and 2^-10 for adding up and
 * scaling 300 floats. Rounding also moves each n - u by up to 2^-21 u, which adds at most 2^-10 of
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

static void add_words(const lr_ceilings *self, size_t subkey, const lr_bin_counts *spectrum,
                      float *sums)
{
    const lr_cells *cells = self->cells;
    size_t inputs = cells->guesses, sizes[LR_MOST_WINDOWS];
    float shares[LR_MOST_WINDOWS], share = 1 / (float)cells->counts->base.traces;
    for (size_t i = lr_window_sizes(&spectrum[0], self->window, sizes); i-- > 0;) {
        shares[i] = sizes[i] ? (float)(int64_t)sizes[i] * share : 0x1p-40F;
    }
    lr_bin_counts by_guess[LR_MAX_GUESSES];
    for (size_t at = subkey * cells->levels, end = at + cells->levels; at < end;) {
        lr_packed_cells word = {by_guess, inputs, self->levels + at, 1, self->window, shares};
        while (at + word.level_count < end && !(word.levels[word.level_count].mask & 1)) {
            word.level_count++;
        }
        cells->kernels.walsh_counts(spectrum, self->filters + at * inputs, inputs,
                                    lr_bit_length(inputs - 1), by_guess);
        cells->kernels.add_divergences(&word, sums);
        at += word.level_count;
    }
}

bool lr_ceilings_of(const lr_ceilings *ceilings, size_t subkey, const lr_bin_counts *by_input,
                    float *by_guess)
{
    const lr_cells *cells = ceilings->cells;
    size_t inputs = cells->guesses;
    lr_bin_counts spectrum[LR_MAX_INPUTS];
    cells->kernels.walsh_counts(by_input, NULL, inputs, 0, spectrum);
    if (!lr_cells_within_traces(cells, &spectrum[0])) {
        return false;
    }
    memset(by_guess, 0, inputs * sizeof *by_guess);
    add_words(ceilings, subkey, spectrum, by_guess);
    float factor = FACTOR / (float)ceilings->window;
    float slack = SLACK_A_TRACE * (float)cells->counts->base.traces;
    for (size_t guess = 0; guess < inputs; guess++) {
        by_guess[guess] = by_guess[guess] * factor + slack;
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
