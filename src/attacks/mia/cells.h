/* Turns the counts for each input into each guess's joint histogram. A *cell* of that is one bin of
 * the sample and one *level*, a distinct leakage that the model predicts. */
#ifndef LR_ATTACKS_MIA_CELLS_H
#define LR_ATTACKS_MIA_CELLS_H

#include "stats/counts.h"

typedef struct {
    const lr_counts *counts;
    lr_kernels kernels;
    size_t guesses, levels;
    uint32_t *level_sizes; /* (subkeys, guesses, levels): the traces of each level */
    uint32_t *filters;     /* (subkeys, levels, inputs): the spectrum of each level's indicator */
} lr_cells;

lr_status lr_cells_create(const lr_counts *counts, lr_cells *cells, lr_error *error);
void lr_cells_free(lr_cells *cells);

/* Adds a function of each row's counts to totals[row * stride]. */
typedef void lr_cell_visitor(void *context, const lr_bin_counts *rows, size_t count,
                             int64_t *totals, size_t stride);

/* Shows `visit` one row for each guess and level, with that guess's entry in `totals`. False if the
 * counts contradict the class sizes, as only a forged state does. */
bool lr_cells_visit(const lr_cells *cells, size_t sample, size_t layer, size_t subkey,
                    lr_cell_visitor *visit, void *context, int64_t *totals);

/* How many traces fall into each of a layer's bins. */
void lr_cells_bin_sizes(const lr_cells *cells, size_t sample, size_t layer, lr_bin_counts *sizes);

/* Every cell is part of its bin, so this keeps the visitors' table look-ups in range. */
bool lr_cells_within_traces(const lr_cells *cells, const lr_bin_counts *bin_sizes);

enum { LR_MOST_WINDOWS = LR_LAYER_BINS + LR_AUTO_GRIDS - 1 };

/* The traces at each position of a window that slides over the bins. Returns the positions. */
size_t lr_window_sizes(const lr_bin_counts *bin_sizes, size_t window, size_t *sizes);

#endif
