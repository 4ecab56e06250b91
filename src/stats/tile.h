/* Copies a block of traces into tiles. Spare lanes hold a constant. */
#ifndef LR_STATS_TILE_H
#define LR_STATS_TILE_H

#include "stats/coding.h"

/* Fills as many consecutive tiles as the block is lines wide, up to LR_TILES_AT_ONCE. Returns false
 * if a sample has no code. A float64 tile holds the samples less their origins. */
bool lr_tile_pack(const lr_kernels *kernels, lr_matrix block, lr_coding coding,
                  const double *origins, char *tiles);

/* A line's worth of 8- or 16-bit integers, in order, as words above the type's least value. */
void lr_tile_pack_words(lr_matrix block, lr_words *tile);

/* Any type as rows of `lanes` doubles. */
void lr_tile_pack_doubles(lr_matrix block, size_t lanes, double *out);

#endif
