#include "stats/grouping.h"

static void by_text(const lr_grouping *self, size_t subkey, size_t way, lr_subkey_texts texts,
                    uint16_t *classes)
{
    (void)subkey;
    uint8_t bits = self->parities[way];
    for (size_t row = 0; row < texts.count; row++) {
        classes[row] = texts.parts[row];
    }
    uint16_t none = (uint16_t)self->classes;
    for (size_t row = 0; bits && row < texts.count; row++) {
        uint8_t odd = texts.masks[row] & bits; /* folded by hand, which vectorises */
        odd ^= odd >> 4;
        odd ^= odd >> 2;
        odd ^= odd >> 1;
        classes[row] = odd & 1 ? classes[row] : none;
    }
}

static void by_level(const lr_grouping *self, size_t subkey, size_t guess, lr_subkey_texts texts,
                     uint16_t *classes)
{
    const uint8_t *value_of_part =
        lr_target_prediction(self->target, subkey)->value[guess]; /* it is symmetric */
    const uint8_t *level_of_value = self->target->level_of_value;
    for (size_t row = 0; row < texts.count; row++) {
        classes[row] = level_of_value[value_of_part[texts.parts[row]] ^ texts.masks[row]];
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
    lr_grouping grouping = {
        .target = target, .ways = 1, .classes = target->texts, .classify = by_text};
    for (unsigned bits = 1; lr_target_has_masks(target) && bits < 1U << target->info.value_bits;
         bits++) {
        if ((unsigned)__builtin_popcount(bits) <= degree || lr_parity_weight(target, bits) != 0) {
            grouping.parities[grouping.ways++] = (uint8_t)bits;
        }
    }
    grouping.partitions = target->info.subkeys * grouping.ways;
    return grouping;
}

lr_grouping lr_grouping_for_counts(const lr_target *target)
{
    if (!lr_target_has_masks(target)) {
        return lr_grouping_for_sums(target, 0);
    }
    size_t guesses = target->info.guesses;
    return (lr_grouping){.target = target,
                         .partitions = target->info.subkeys * guesses,
                         .ways = guesses,
                         .classes = target->levels,
                         .classify = by_level};
}
