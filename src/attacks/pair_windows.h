/* The windows that a scan multiplies: each one's sum, standardised and rounded to a byte. */
#ifndef LR_ATTACKS_PAIR_WINDOWS_H
#define LR_ATTACKS_PAIR_WINDOWS_H

#include "attacks/pair_scan.h"

/* The bytes between one trace's codes in a tile and the next trace's. */
size_t lr_tile_stride(const lr_pair_scan *scan);

/* Gives one region's codes as (tiles, traces, stride), with zeros where a tile has no window. The
 * caller frees them, also after a failure. */
lr_status lr_code_windows(const lr_pair_scan *scan, size_t region, const lr_resources *resources,
                          int8_t **codes, lr_error *error);

#endif
