/* Everything here is a whole number below 2^32 * 2^16, so the doubles are exact. */
#include "stats/value_counts.h"

#include "base/sizes.h"

#include <string.h>

typedef double by_value[LR_MAX_VALUES];

/* The values, rounded up to a length that the transform takes. */
static size_t value_range(const lr_target *target)
{
    return target->info.value_bits <= 4 ? 16 : LR_MAX_VALUES;
}

/* Transforms each of `lines` lines of `length` entries: the rows, or else the columns. */
static void transform(const lr_kernels *kernels, by_value *matrix, bool rows, size_t lines,
                      size_t length, double factor)
{
    double *entries = (double *)matrix;
    size_t along = rows ? 1 : LR_MAX_VALUES, across = rows ? LR_MAX_VALUES : 1;
    for (size_t first = 0; first < lines; first += LR_PANEL) {
        lr_panel panels[LR_LONGEST_WALSH];
        for (size_t i = 0; i < length; i++) {
            for (size_t lane = 0; lane < LR_PANEL; lane++) {
                panels[i].lane[lane] = entries[(first + lane) * across + i * along];
            }
        }
        kernels->walsh_panels(panels, NULL, length, panels);
        for (size_t i = 0; i < length; i++) {
            for (size_t lane = 0; lane < LR_PANEL; lane++) {
                entries[(first + lane) * across + i * along] = panels[i].lane[lane] * factor;
            }
        }
    }
}

/* For a distance, the transforms take about as long as counting 2,048 traces one by one. */
static bool is_counted_directly(const lr_accumulator *sums)
{
    return !lr_target_is_distance(sums->target) || sums->traces <= 2048;
}

static void count_directly(const lr_accumulator *sums, size_t subkey, by_value *counts)
{
    const lr_target *target = sums->target;
    memset(counts, 0, lr_divide_up(target->info.guesses, LR_PANEL) * LR_PANEL * sizeof counts[0]);
    const uint32_t *pairs = lr_target_is_distance(target) ? lr_sums_pairs(sums, subkey) : NULL;
    size_t previous_values = pairs ? (size_t)1 << target->info.value_bits : 1;
    for (size_t input = 0; input < target->inputs; input++) {
        const lr_value *values = lr_target_values(target, subkey, input);
        for (size_t previous = 0; previous < previous_values; previous++) {
            double size = pairs ? pairs[input * previous_values + previous]
                                : (double)sums->class_sizes[subkey * target->inputs + input];
            for (size_t guess = 0; size != 0 && guess < target->info.guesses; guess++) {
                counts[guess][values[guess] ^ previous] += size;
            }
        }
    }
}

/* A parity of (f xor previous) is the product of their parities. So its sum under all guesses is
 * one xor convolution over the inputs, of the previous values' parities with f's. */
static void count_distance_parities(const lr_accumulator *sums, const lr_kernels *kernels,
                                    size_t subkey, lr_value_counts *counts)
{
    const lr_target *target = sums->target;
    size_t inputs = target->inputs, values = value_range(target);
    const uint32_t *pairs = lr_sums_pairs(sums, subkey);
    const lr_value *value_of_input = lr_target_values(target, subkey, 0);
    for (size_t input = 0; input < inputs; input++) {
        for (unsigned i = 0; i < values; i++) {
            counts->of[input][i] = pairs[input * values + i];
            counts->scratch[input][i] = lr_parity_sign(value_of_input[input], i);
        }
    }
    transform(kernels, counts->of, true, inputs, values, 1);
    transform(kernels, counts->of, false, values, inputs, 1);
    transform(kernels, counts->scratch, false, values, inputs, 1);
    for (size_t input = 0; input < inputs; input++) {
        for (size_t i = 0; i < values; i++) {
            counts->of[input][i] *= counts->scratch[input][i];
        }
    }
    transform(kernels, counts->of, false, values, inputs, 1 / (double)inputs);
}

void lr_count_values(const lr_accumulator *sums, const lr_kernels *kernels, size_t subkey,
                     lr_value_counts *counts)
{
    const lr_target *target = sums->target;
    if (is_counted_directly(sums)) {
        count_directly(sums, subkey, counts->of);
        return;
    }
    count_distance_parities(sums, kernels, subkey, counts);
    transform(kernels, counts->of, true, target->info.guesses, value_range(target),
              1 / (double)value_range(target));
}

void lr_count_parities(const lr_accumulator *sums, const lr_kernels *kernels, size_t subkey,
                       lr_value_counts *counts)
{
    const lr_target *target = sums->target;
    if (!is_counted_directly(sums)) {
        count_distance_parities(sums, kernels, subkey, counts);
        return;
    }
    count_directly(sums, subkey, counts->of);
    transform(kernels, counts->of, true, target->info.guesses, value_range(target), 1);
}
