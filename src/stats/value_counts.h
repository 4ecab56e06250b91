/* How often each intermediate value occurs under each guess. The target must have value bits. */
#ifndef LR_STATS_VALUE_COUNTS_H
#define LR_STATS_VALUE_COUNTS_H

#include "stats/sums.h"

typedef struct {
    double of[LR_MAX_GUESSES][LR_MAX_VALUES];
    double scratch[LR_MAX_INPUTS][LR_MAX_VALUES];
} lr_value_counts;

/* of[guess][value] = the number of traces. */
void lr_count_values(const lr_accumulator *sums, const lr_kernels *kernels, size_t subkey,
                     lr_value_counts *counts);

/* of[guess][bits] = the sum over the traces of the sign of the value's parity under those bits. */
void lr_count_parities(const lr_accumulator *sums, const lr_kernels *kernels, size_t subkey,
                       lr_value_counts *counts);

#endif
