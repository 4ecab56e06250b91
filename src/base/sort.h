#ifndef LR_BASE_SORT_H
#define LR_BASE_SORT_H

#include <stddef.h>

/* Into rising order. None may be NaN. */
void lr_sort_doubles(double *values, size_t count);

/* Reorders the values. Of two middle ones it is the higher, and of none it is 0. */
double lr_median(double *values, size_t count);

#endif
