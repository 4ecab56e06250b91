/* Finds an ADC's levels in volts, which are codes times a gain plus an offset, rounded to
 * float32. */
#ifndef LR_STATS_GRID_H
#define LR_STATS_GRID_H

#include "kernels/kernels.h"

#define LR_LEAST_UNIT 0x1p-40 /* its square loses no digits */

/* Sorts the finite samples. If they lie on a grid, it sets the coding's `unit` and `rounding`, and
 * `low` to a level near their middle. */
bool lr_grid_fit(double *samples, size_t count, lr_coding *coding);

#endif
