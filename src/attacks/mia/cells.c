#include "attacks/mia/cells.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/sizes.h"

#include <stdlib.h>
#include <string.h>

static void add_counts(lr_bin_counts *restrict into, const lr_bin_counts *restrict added)
{
    for (size_t bin = 0; bin < LR_LAYER_BINS; bin++) {
        into->lane[bin] += added->lane[bin];
    }
}

static const size_t *input_sizes(const lr_cells *cells, size_t subkey)
{
    return cells->counts->base.class_sizes + subkey * cells->counts->base.grouping.classes;
}

/* A level's counts under all guesses are one xor convolution. That pays unless there are so many
 * levels that adding each input that occurs is quicker, and it needs room for the transform's
 * factor of `inputs` in 32 bits. */
static bool convolution_pays(const lr_cells *cells)
{
    const lr_accumulator *base = &cells->counts->base;
    size_t inputs = base->target->inputs;
    return base->target->structure == LR_XOR && cells->levels <= lr_min(inputs, base->traces) &&
           base->traces * inputs <= UINT32_MAX;
}

static void measure_levels(lr_cells *cells, size_t subkey)
{
    const lr_target *target = cells->counts->base.target;
    uint32_t *sizes = cells->level_sizes + subkey * cells->guesses * cells->levels;
    if (lr_target_is_distance(target)) { /* the classes are the levels already */
        for (size_t i = 0; i < cells->guesses * cells->levels; i++) {
            sizes[i] =
                (uint32_t)
                    cells->counts->base.class_sizes[subkey * cells->guesses * cells->levels + i];
        }
        return;
    }
    for (size_t input = 0; input < target->inputs; input++) {
        uint32_t size = (uint32_t)input_sizes(cells, subkey)[input];
        const lr_level *levels = lr_target_levels(target, subkey, input);
        for (size_t guess = 0; size && guess < cells->guesses; guess++) {
            sizes[guess * cells->levels + levels[guess]] += size;
        }
    }
}

static void make_filters(lr_cells *cells, size_t subkey)
{
    const lr_target *target = cells->counts->base.target;
    const lr_level *level_of = lr_target_levels(target, subkey, 0);
    size_t inputs = target->inputs;
    for (size_t first = 0; first < cells->levels; first += LR_LAYER_BINS) {
        lr_bin_counts spectra[LR_LONGEST_WALSH];
        for (size_t input = 0; input < inputs; input++) {
            for (size_t i = 0; i < LR_LAYER_BINS; i++) {
                spectra[input].lane[i] = level_of[input] == first + i;
            }
        }
        cells->kernels.walsh_counts(spectra, NULL, inputs, 0, spectra);
        for (size_t level = first; level < lr_min(first + LR_LAYER_BINS, cells->levels); level++) {
            for (size_t i = 0; i < inputs; i++) {
                cells->filters[(subkey * cells->levels + level) * inputs + i] =
                    spectra[i].lane[level - first];
            }
        }
    }
}

lr_status lr_cells_create(const lr_counts *counts, lr_cells *cells, lr_error *error)
{
    const lr_target *target = counts->base.target;
    size_t subkeys = target->info.subkeys;
    *cells = (lr_cells){.counts = counts,
                        .kernels = lr_kernels_in_use(),
                        .guesses = target->info.guesses,
                        .levels = target->levels};
    bool convolve = convolution_pays(cells);
    cells->level_sizes =
        lr_allocate_zeroed(subkeys * cells->guesses * cells->levels, sizeof(uint32_t));
    cells->filters =
        convolve ? lr_allocate(subkeys * cells->levels * target->inputs, sizeof(uint32_t)) : NULL;
    if (!cells->level_sizes || (convolve && !cells->filters)) {
        lr_cells_free(cells);
        return LR_OUT_OF_MEMORY(error);
    }
    for (size_t subkey = 0; subkey < subkeys; subkey++) {
        measure_levels(cells, subkey);
        if (convolve) {
            make_filters(cells, subkey);
        }
    }
    return LR_OK;
}

void lr_cells_free(lr_cells *cells)
{
    free(cells->level_sizes);
    free(cells->filters);
    *cells = (lr_cells){0};
}

bool lr_cells_within_traces(const lr_cells *cells, const lr_bin_counts *bin_sizes)
{
    size_t total = 0;
    for (size_t bin = 0; bin < LR_LAYER_BINS; bin++) {
        total += bin_sizes->lane[bin];
    }
    return total <= cells->counts->base.traces;
}

static bool visit_by_level(const lr_cells *cells, lr_bin_counts *by_input, size_t subkey,
                           lr_cell_visitor *visit, void *context, int64_t *totals)
{
    size_t inputs = cells->guesses;
    cells->kernels.walsh_counts(by_input, NULL, inputs, 0, by_input);
    if (!lr_cells_within_traces(cells, &by_input[0])) {
        return false;
    }
    for (size_t level = 0; level < cells->levels; level++) {
        lr_bin_counts by_guess[LR_MAX_GUESSES];
        cells->kernels.walsh_counts(by_input,
                                    cells->filters + (subkey * cells->levels + level) * inputs,
                                    inputs, lr_bit_length(inputs - 1), by_guess);
        visit(context, by_guess, inputs, totals, 1);
    }
    return true;
}

static bool visit_by_guess(const lr_cells *cells, const lr_bin_counts *by_input, size_t subkey,
                           lr_cell_visitor *visit, void *context, int64_t *totals)
{
    const lr_target *target = cells->counts->base.target;
    struct {
        const lr_level *levels;
        const lr_bin_counts *counts;
    } occurring[LR_MAX_TABLE_SIDE];
    size_t count = 0;
    lr_bin_counts bin_sizes = {0};
    for (size_t input = 0; input < target->inputs; input++) {
        if (input_sizes(cells, subkey)[input]) {
            occurring[count].levels = lr_target_levels(target, subkey, input);
            occurring[count++].counts = &by_input[input];
            add_counts(&bin_sizes, &by_input[input]);
        }
    }
    if (!lr_cells_within_traces(cells, &bin_sizes)) {
        return false;
    }
    for (size_t guess = 0; guess < cells->guesses; guess++) {
        lr_bin_counts rows[LR_MAX_INPUTS];
        uint16_t row_of_level[LR_MAX_INPUTS]; /* 1 + its row; empty levels get none */
        size_t used = 0;
        memset(row_of_level, 0, cells->levels * sizeof *row_of_level);
        for (size_t i = 0; i < count; i++) {
            uint16_t *row = &row_of_level[occurring[i].levels[guess]];
            if (*row) {
                add_counts(&rows[*row - 1], occurring[i].counts);
            } else {
                rows[used] = *occurring[i].counts;
                *row = (uint16_t)++used;
            }
        }
        visit(context, rows, used, totals + guess, 0);
    }
    return true;
}

static bool visit_as_counted(const lr_cells *cells, size_t sample, size_t layer, size_t subkey,
                             lr_cell_visitor *visit, void *context, int64_t *totals)
{
    for (size_t guess = 0; guess < cells->guesses; guess++) {
        lr_bin_counts rows[LR_MAX_VALUES], bin_sizes = {0};
        lr_counts_unslice(cells->counts, &cells->kernels, sample, 1, layer,
                          subkey * cells->guesses + guess, rows);
        for (size_t level = 0; level < cells->levels; level++) {
            add_counts(&bin_sizes, &rows[level]);
        }
        if (!lr_cells_within_traces(cells, &bin_sizes)) {
            return false;
        }
        visit(context, rows, cells->levels, totals + guess, 0);
    }
    return true;
}

bool lr_cells_visit(const lr_cells *cells, size_t sample, size_t layer, size_t subkey,
                    lr_cell_visitor *visit, void *context, int64_t *totals)
{
    if (lr_target_is_distance(cells->counts->base.target)) {
        return visit_as_counted(cells, sample, layer, subkey, visit, context, totals);
    }
    lr_bin_counts by_input[LR_MAX_TABLE_SIDE];
    lr_counts_unslice(cells->counts, &cells->kernels, sample, 1, layer, subkey, by_input);
    return cells->filters ? visit_by_level(cells, by_input, subkey, visit, context, totals)
                          : visit_by_guess(cells, by_input, subkey, visit, context, totals);
}

void lr_cells_bin_sizes(const lr_cells *cells, size_t sample, size_t layer, lr_bin_counts *sizes)
{
    lr_bin_counts by_class[LR_MAX_TABLE_SIDE];
    lr_counts_unslice(cells->counts, &cells->kernels, sample, 1, layer, 0, by_class);
    *sizes = (lr_bin_counts){0};
    for (size_t c = 0; c < cells->counts->base.grouping.classes; c++) {
        add_counts(sizes, &by_class[c]);
    }
}

size_t lr_window_sizes(const lr_bin_counts *bin_sizes, size_t window, size_t *sizes)
{
    size_t count = LR_LAYER_BINS + window - 1;
    for (size_t last = 0, size = 0; last < count; last++) {
        size += last < LR_LAYER_BINS ? bin_sizes->lane[last] : 0;
        size -= last >= window ? bin_sizes->lane[last - window] : 0;
        sizes[last] = size;
    }
    return count;
}
