/* The arrays of a table with more guesses, texts or bits than a byte holds. */
#include "base/error.h"
#include "base/sizes.h"
#include "targets/model.h"
#include "targets/target.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The first level whose leakage is not below this one. */
static size_t place_of(const lr_target *target, double leakage)
{
    size_t low = 0;
    for (size_t high = target->levels; low < high;) {
        size_t middle = (low + high) / 2;
        if (target->wide.leakage_of_level[middle] < leakage) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

/* Each level takes the leakages up to its own, in equal steps. */
static void spread_levels(lr_target *target, size_t count)
{
    double least = INFINITY, greatest = -INFINITY;
    for (size_t i = 0; i < count; i++) {
        least = fmin(least, target->wide.leakage[i]);
        greatest = fmax(greatest, target->wide.leakage[i]);
    }
    for (size_t level = 0; level < LR_MAX_VALUES; level++) {
        target->wide.leakage_of_level[level] =
            greatest - (greatest - least) * (double)(LR_MAX_VALUES - 1 - level) / LR_MAX_VALUES;
    }
    target->wide.shares_levels = true;
}

static void list_levels(lr_target *target, size_t count)
{
    double *sorted = target->wide.leakage_of_level;
    for (size_t i = 0; i < count; i++) {
        double leakage = target->wide.leakage[i];
        size_t place = place_of(target, leakage);
        if (place < target->levels && sorted[place] == leakage) {
            continue;
        }
        if (target->levels == LR_MAX_VALUES) {
            spread_levels(target, count);
            return;
        }
        memmove(sorted + place + 1, sorted + place, (target->levels++ - place) * sizeof *sorted);
        sorted[place] = leakage;
    }
}

/* It transposes, so a few guesses go together to fill whole cache lines. */
static void fill_levels(lr_target *target, size_t values)
{
    enum { AT_ONCE = 64 };
    lr_level of_value[1 << LR_MAX_WIDE_BITS];
    for (size_t value = 0; value < values; value++) {
        of_value[value] = (lr_level)place_of(target, target->wide.leakage[value]);
    }
    size_t guesses = target->info.guesses, inputs = target->inputs;
    for (size_t first = 0; first < guesses; first += AT_ONCE) {
        for (size_t input = 0; input < inputs; input++) {
            for (size_t guess = first; guess < lr_min(first + AT_ONCE, guesses); guess++) {
                size_t at = guess * inputs + input;
                target->predicted.level[input * guesses + guess] =
                    values ? of_value[target->wide.value[at]]
                           : (lr_level)place_of(target, target->wide.leakage[at]);
            }
        }
    }
}

typedef struct {
    double leakage;
    size_t input;
} prediction;

static int by_leakage(const void *a, const void *b)
{
    double left = ((const prediction *)a)->leakage, right = ((const prediction *)b)->leakage;
    return (left > right) - (left < right);
}

size_t lr_wide_number_levels(const lr_target *target, size_t guess, lr_label *levels)
{
    prediction sorted[LR_MAX_TABLE_SIDE];
    for (size_t input = 0; input < target->inputs; input++) {
        sorted[input] = (prediction){lr_wide_leakage(target, input, guess), input};
    }
    qsort(sorted, target->inputs, sizeof *sorted, by_leakage);
    size_t level = 0;
    for (size_t i = 0; i < target->inputs; i++) {
        level += i && sorted[i].leakage != sorted[i - 1].leakage;
        levels[sorted[i].input] = (lr_label)level;
    }
    return level + 1;
}

lr_status lr_target_fill_wide(lr_target *target, const lr_target_options *options, size_t values,
                              lr_error *error)
{
    size_t entries = target->info.guesses * target->inputs;
    target->wide.value_bits = values ? lr_bit_length(values - 1) : 0;
    target->predicted.stride = target->info.guesses;
    target->predicted.level = malloc(entries * sizeof(lr_level));
    target->wide.value = values ? calloc(entries, sizeof(uint16_t)) : NULL;
    target->wide.leakage =
        calloc(values ? (size_t)1 << target->wide.value_bits : entries, sizeof(double));
    if (!target->predicted.level || !target->wide.leakage || (values && !target->wide.value)) {
        return LR_OUT_OF_MEMORY(error);
    }
    if (values) {
        LR_TRY(
            lr_model_tabulate_below(options, values, target->wide.leakage, target->model, error));
        for (size_t i = 0; i < entries; i++) {
            target->wide.value[i] = (uint16_t)options->table[i];
        }
    } else {
        memcpy(target->wide.leakage, options->table, entries * sizeof(double));
    }
    list_levels(target, values ? values : entries);
    fill_levels(target, values);
    return LR_OK;
}
