/* MIA's bins with fixed edges: a given number of them, or the fine bins of the automatic rule. */
#ifndef LR_STATS_BINS_H
#define LR_STATS_BINS_H

#include <leakrank/accumulator.h>

#include "kernels/kernels.h"

/* A cell of an automatic grid is this many fine bins wide, and there is a grid for each shift. */
enum { LR_AUTO_GRIDS = LR_WIDE_CELL, LR_AUTO_MOST_VALUES = 32 };

lr_status lr_bins_check(lr_bins bins, lr_error *error);

lr_status lr_spreads_measure_with(lr_matrix pilot, const lr_resources *resources,
                                  lr_spread *spreads, lr_error *error);

/* How many bins have fixed edges; 0 if the rule has none. */
size_t lr_bins_with_edges(lr_bins bins);

/* The edges of one strip's samples, in the forms that the kernels take. */
typedef struct {
    size_t count;
    double *edges;    /* (count, LR_WORDS) */
    lr_words *limits; /* for 8- and 16-bit integers */
    lr_words base;
} lr_edges;

lr_status lr_edges_create(lr_bins bins, const lr_spread *spreads, size_t samples, lr_type type,
                          lr_edges *edges, lr_error *error);
void lr_edges_free(lr_edges *edges);

/* The bin of each sample in a block of at most LR_WORDS columns. */
void lr_edges_apply(const lr_edges *edges, const lr_kernels *kernels, lr_matrix block,
                    lr_words *bins);

#endif
