/* Numbers one sample's distinct values in the order in which they appear, for MIA with a bin for
 * each value. */
#ifndef LR_STATS_VALUE_INDEX_H
#define LR_STATS_VALUE_INDEX_H

#include <leakrank/base.h>

/* Starts as all zeros. */
typedef struct {
    double *values;
    uint16_t *slots; /* an open hash table of 1 + number, at most a quarter full */
    unsigned count, slot_bits;
    bool overflowed; /* there were more values than the limit; `count` is then 0 */
} lr_value_index;

/* The number of every value once the index has overflowed. It falls in no layer of bins. */
#define LR_NO_NUMBER UINT16_MAX

/* Numbers values[i * stride] into numbers[i * stride]. False if memory ran out. */
bool lr_value_index_number(lr_value_index *index, size_t limit, const double *values, size_t count,
                           size_t stride, uint16_t *numbers);

void lr_value_index_overflow(lr_value_index *index);
void lr_value_index_free(lr_value_index *index);

#endif
