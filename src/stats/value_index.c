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
    lr_value_index grown = {.slot_bits = index->slot_bits ? index->slot_bits + 1 : FIRST_SLOT_BITS};
    grown.values = calloc(capacity(&grown), sizeof *grown.values);
    grown.slots = calloc((size_t)1 << grown.slot_bits, sizeof *grown.slots);
    if (!grown.values || !grown.slots) {
        lr_value_index_free(&grown);
        return false;
    }
    for (; grown.count < index->count; grown.count++) {
        grown.values[grown.count] = index->values[grown.count];
        *find_slot(&grown, grown.values[grown.count]) = (uint16_t)(grown.count + 1);
    }
    lr_value_index outgrown = *index;
    *index = grown;
    lr_value_index_free(&outgrown);
    return true;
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
