/* Copies a block of traces into tiles. Spare lanes hold a constant. */
#ifndef LR_STATS_TILE_H
#define LR_STATS_TILE_H

#include "kernels/packing.h"
#include "stats/coding.h"

/* Readies a block for as many consecutive tiles as it is lines wide, up to LR_TILES_AT_ONCE. A
 * float64 tile holds the samples less their origins. */
void lr_packing_start(lr_packing *packing, const lr_kernels *kernels, lr_matrix block,
                      lr_coding coding, const double *origins, char *tiles);

/* Readies a block for a plain copy instead, and returns a view of that. */
lr_matrix lr_packing_start_copy(lr_packing *packing, lr_matrix block, void *dense);

/* Spreads the rows evenly over the summing of so many classes. */
void lr_packing_pace(lr_packing *packing, size_t classes);

/* Packs the rows that are left. Returns false if any sample of the block has no code. */
bool lr_packing_finish(lr_packing *packing);

/* A line's worth of 8- or 16-bit integers, in order, as words above the type's least value. */
void lr_tile_pack_words(lr_matrix block, lr_words *tile);

/* Any type as rows of `lanes` doubles. */
void lr_tile_pack_doubles(lr_matrix block, size_t lanes, double *out);

#endif
