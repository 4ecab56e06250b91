/* The accumulator of neighbouring samples' products, as the window regression reads it. */
#ifndef LR_STATS_PRODUCTS_H
#define LR_STATS_PRODUCTS_H

#include "stats/accumulator.h"

extern const lr_accumulator_kind lr_products_kind;

lr_status lr_window_check(unsigned window, lr_error *error);

size_t lr_products_bytes_per_sample(unsigned window);

/* The window that it was made for, or the number of samples if that is less. */
unsigned lr_products_window(const lr_accumulator *products);

/* out[lag] = the sum of (x - mean) * (x' - mean'), where x' lies `lag` samples after x, for each
 * lag within the window and the trace. */
void lr_products_centre(const lr_accumulator *products, size_t sample, double *out);

#endif
