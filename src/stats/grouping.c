#include "stats/grouping.h"

#include <string.h>

static void by_label(const lr_grouping *self, size_t subkey, size_t way, const lr_label *labels,
                     size_t count, uint16_t *classes)
{
    (void)self, (void)subkey, (void)way;
    memcpy(classes, labels, count * sizeof *classes);
}

static void by_input(const lr_grouping *self, size_t subkey, size_t way, const lr_label *labels,
                     size_t count, uint16_t *classes)
{
    (void)subkey;
    uint16_t bits = self->parities[way], takes_all = way == 0, none = (uint16_t)self->classes;
    for (size_t row = 0; row < count; row++) {
        lr_label_parts parts = lr_label_split(LR_XOR_DISTANCE, labels[row]);
        uint16_t odd = parts.previous & bits; /* folded by hand, which vectorises */
        odd ^= odd >> 4;
        odd ^= odd >> 2;
        odd ^= odd >> 1;
        classes[row] = (odd | takes_all) & 1 ? (uint16_t)parts.input : none;
    }
}

static void by_level(const lr_grouping *self, size_t subkey, size_t guess, const lr_label *labels,
                     size_t count, uint16_t *classes)
{
    /* Under XOR the table is symmetric, so the guess's column is also a row. */
    const lr_value *value_of_input = lr_target_values(self->target, subkey, guess);
    const lr_level *level_of_value = self->target->level_of_value;
    for (size_t row = 0; row < count; row++) {
        lr_label_parts parts = lr_label_split(LR_XOR_DISTANCE, labels[row]);
        classes[row] = level_of_value[value_of_input[parts.input] ^ parts.previous];
    }
}

double lr_parity_weight(const lr_target *target, unsigned bits)
{
    unsigned values = 1U << target->info.value_bits;
    double sum = 0;
    for (unsigned value = 0; value < values; value++) {
        sum += lr_parity_sign(value, bits) * target->leakage_of_value[value];
    }
    return sum / values;
}

lr_grouping lr_grouping_for_sums(const lr_target *target, unsigned degree)
{
    lr_grouping grouping = {.target = target,
                            .ways = 1,
                            .classes = target->inputs,
                            .classify = lr_target_is_distance(target) ? by_input : by_label};
    for (unsigned bits = 1; lr_target_is_distance(target) && bits < 1U << target->info.value_bits;
         bits++) {
        if ((unsigned)__builtin_popcount(bits) <= degree || lr_parity_weight(target, bits) != 0) {
            grouping.parities[grouping.ways++] = (lr_value)bits;
        }
    }
    grouping.partitions = target->info.subkeys * grouping.ways;
    return grouping;
}

lr_grouping lr_grouping_for_counts(const lr_target *target)
{
    if (!lr_target_is_distance(target)) {
        return lr_grouping_for_sums(target, 0);
    }
    size_t guesses = target->info.guesses;
    return (lr_grouping){.target = target,
                         .partitions = target->info.subkeys * guesses,
                         .ways = guesses,
                         .classes = target->levels,
                         .classify = by_level};
}
