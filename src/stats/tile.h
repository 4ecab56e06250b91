/* Copies a block of traces, at most one line wide, into a tile. Spare lanes hold a constant. */
#ifndef LR_STATS_TILE_H
#define LR_STATS_TILE_H

#include "kernels/kernels.h"

lr_tile_type lr_tile_type_for(lr_type type);

/* Samples in a line. */
size_t lr_tile_lanes(lr_tile_type type);

/* Integer tiles are unsigned: they hold the sample less this, the type's smallest value. */
double lr_tile_bias(lr_type type);

/* Fills as many consecutive tiles as the block is lines wide, of lr_tile_type_for(block.type), so
 * that a row less the padding line is the sample less its origin. For an integer tile the origins
 * must be lr_tile_bias(). */
void lr_tile_pack(lr_matrix block, const double *origins, void *tiles);

/* 8- and 16-bit integers, both as words, less their bias. */
void lr_tile_pack_words(lr_matrix block, lr_words *tile);

/* Any type as rows of `lanes` doubles. `origins` may be NULL for zeros. */
void lr_tile_pack_doubles(lr_matrix block, const double *origins, size_t lanes, double *out);

#endif
