#include "stats/value_index.h"

#include <stdlib.h>
#include <string.h>

enum { FIRST_SLOT_BITS = 7 };

static size_t capacity(const lr_value_index *index)
{
    return ((size_t)1 << index->slot_bits) / 4;
}

static inline uint16_t *find_slot(const lr_value_index *index, double value)
{
    uint64_t bits;
    value += 0.0; /* makes -0 hash as 0 */
    memcpy(&bits, &value, sizeof bits);
    size_t mask = ((size_t)1 << index->slot_bits) - 1;
    size_t at = (bits ^ bits >> 32) * 0x9e3779b97f4a7c15 >> (64 - index->slot_bits);
    while (index->slots[at] && index->values[index->slots[at] - 1] != value) {
        at = (at + 1) & mask;
    }
    return &index->slots[at];
}

static bool grow(lr_value_index *index)
{
    unsigned slot_bits = index->slot_bits ? index->slot_bits + 1 : FIRST_SLOT_BITS;
    size_t slots = (size_t)1 << slot_bits;
    double *values = realloc(index->values, slots / 4 * sizeof *values);
    if (!values) {
        return false;
    }
    index->values = values;
    free(index->slots);
    index->slots = calloc(slots, sizeof *index->slots);
    index->slot_bits = slot_bits;
    for (unsigned i = 0; index->slots && i < index->count; i++) {
        *find_slot(index, values[i]) = (uint16_t)(i + 1);
    }
    return index->slots != NULL;
}

bool lr_value_index_number(lr_value_index *index, size_t limit, const double *values, size_t count,
                           size_t stride, uint16_t *numbers)
{
    size_t i = 0;
    for (; i < count && !index->overflowed; i++) {
        if (index->count == capacity(index) && !grow(index)) {
            return false;
        }
        uint16_t *slot = find_slot(index, values[i * stride]);
        if (!*slot && index->count == limit) {
            lr_value_index_overflow(index);
            break;
        }
        if (!*slot) {
            index->values[index->count] = values[i * stride];
            *slot = (uint16_t)++index->count;
        }
        numbers[i * stride] = *slot - 1;
    }
    for (; i < count; i++) {
        numbers[i * stride] = LR_NO_NUMBER;
    }
    return true;
}

void lr_value_index_overflow(lr_value_index *index)
{
    lr_value_index_free(index);
    *index = (lr_value_index){.overflowed = true};
}

void lr_value_index_free(lr_value_index *index)
{
    free(index->values);
    free(index->slots);
}
