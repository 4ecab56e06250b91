/* Everything here is a whole number below 2^32 * 2^16, so the doubles are exact. */
#include "stats/value_counts.h"

#include "base/sizes.h"

#include <string.h>

typedef double square[LR_MAX_TEXTS][LR_MAX_VALUES];

/* A length that the transform takes. */
static size_t value_range(const lr_target *target)
{
    return target->info.value_bits <= 4 ? 16 : LR_MAX_VALUES;
}

/* Transforms each of `lines` lines of `length` entries: the rows, or else the columns. */
static void transform(const lr_kernels *kernels, square matrix, bool rows, size_t lines,
                      size_t length, double factor)
{
    double *entries = (double *)matrix;
    size_t along = rows ? 1 : LR_MAX_VALUES, across = rows ? LR_MAX_VALUES : 1;
    for (size_t first = 0; first < lines; first += LR_PANEL) {
        lr_panel panels[LR_MAX_VALUES];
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

static void count_without_masks(const lr_accumulator *sums, size_t subkey, square counts)
{
    const lr_target *target = sums->target;
    const lr_prediction *prediction = lr_target_prediction(target, subkey);
    memset(counts, 0, lr_divide_up(target->info.guesses, LR_PANEL) * LR_PANEL * sizeof counts[0]);
    for (size_t text = 0; text < target->texts; text++) {
        double size = (double)sums->class_sizes[subkey * target->texts + text];
        for (size_t guess = 0; size != 0 && guess < target->info.guesses; guess++) {
            counts[guess][prediction->value[text][guess]] += size;
        }
    }
}

/* A parity of (value xor mask) is the product of theirs, so each is one xor convolution over the
 * texts: of the masks' parities with the values'. */
static void count_parities_with_masks(const lr_accumulator *sums, const lr_kernels *kernels,
                                      size_t subkey, lr_value_counts *counts)
{
    const lr_target *target = sums->target;
    size_t texts = target->texts, values = value_range(target);
    const uint32_t *pairs = lr_sums_pairs(sums, subkey);
    const uint8_t *value_of_input = lr_target_prediction(target, subkey)->value[0];
    for (size_t text = 0; text < texts; text++) {
        for (unsigned i = 0; i < values; i++) {
            counts->of[text][i] = pairs[text * values + i];
            counts->scratch[text][i] = lr_parity_sign(value_of_input[text], i);
        }
    }
    transform(kernels, counts->of, true, texts, values, 1);
    transform(kernels, counts->of, false, values, texts, 1);
    transform(kernels, counts->scratch, false, values, texts, 1);
    for (size_t text = 0; text < texts; text++) {
        for (size_t i = 0; i < values; i++) {
            counts->of[text][i] *= counts->scratch[text][i];
        }
    }
    transform(kernels, counts->of, false, values, texts, 1 / (double)texts);
}

void lr_count_values(const lr_accumulator *sums, const lr_kernels *kernels, size_t subkey,
                     lr_value_counts *counts)
{
    const lr_target *target = sums->target;
    if (!lr_target_has_masks(target)) {
        count_without_masks(sums, subkey, counts->of);
        return;
    }
    count_parities_with_masks(sums, kernels, subkey, counts);
    transform(kernels, counts->of, true, target->info.guesses, value_range(target),
              1 / (double)value_range(target));
}

void lr_count_parities(const lr_accumulator *sums, const lr_kernels *kernels, size_t subkey,
                       lr_value_counts *counts)
{
    const lr_target *target = sums->target;
    if (lr_target_has_masks(target)) {
        count_parities_with_masks(sums, kernels, subkey, counts);
        return;
    }
    count_without_masks(sums, subkey, counts->of);
    transform(kernels, counts->of, true, target->info.guesses, value_range(target), 1);
}
