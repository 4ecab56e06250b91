#include "attacks/predictions/classes.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/sizes.h"

#include <leakrank/words.h>

#include <math.h>
#include <stdlib.h>

/* Counts each value in the target's tables, and returns 1 more than the greatest. Under XOR, every
 * row has the same values. */
static size_t count_values(const lr_target *target, double *counts)
{
    size_t tables = target->predicted.subkey_stride ? target->info.subkeys : 1, end = 0;
    size_t inputs = lr_target_is_xor(target) ? 1 : target->inputs;
    for (size_t row = 0; row < tables * inputs; row++) {
        const lr_value *values = lr_target_values(target, row / inputs, row % inputs);
        for (size_t guess = 0; guess < target->info.guesses; guess++) {
            counts[values[guess]]++;
            end = lr_max(end, (size_t)values[guess] + 1);
        }
    }
    return end;
}

static int rising(const void *a, const void *b)
{
    double left = **(const double *const *)a, right = **(const double *const *)b;
    return (left > right) - (left < right);
}

/* Numbers the distinct leakages from the lowest up. Returns how many there are, or 0 if memory runs
 * out. */
static size_t number_levels(const double *leakages, size_t values, uint32_t *levels)
{
    const double **order = (const double **)lr_allocate(values, sizeof *order);
    if (!order) {
        return 0;
    }
    for (size_t value = 0; value < values; value++) {
        order[value] = &leakages[value];
    }
    qsort((void *)order, values, sizeof *order, rising);
    uint32_t level = 0;
    for (size_t i = 0; i < values; i++) {
        level += i > 0 && *order[i] != *order[i - 1];
        levels[order[i] - leakages] = level;
    }
    free((void *)order);
    return level + 1;
}

static lr_status choose_reading(const lr_source *predictions, const lr_target_info *target,
                                size_t values, size_t levels, lr_prediction_classes *classes,
                                lr_error *error)
{
    const size_t counts[] = {values, (size_t)1 << target->value_bits, levels};
    size_t columns = predictions->columns;
    bool fits_one = false;
    for (size_t i = 0; i < LR_COUNT_OF(counts); i++) {
        fits_one |= columns == counts[i];
        bool for_all = columns == counts[i] * target->all_subkeys;
        if (counts[i] == classes->count || !(for_all || columns == counts[i] * target->subkeys)) {
            continue;
        }
        if (classes->count) {
            return LR_FAIL(error, LR_BAD_INPUT,
                           "%s: its %zu predictions a trace may be of %zu or %zu classes; leave "
                           "out --subkeys, or give one subkey at a time",
                           predictions->name, columns, classes->count, counts[i]);
        }
        classes->count = counts[i];
        classes->of_levels = counts[i] < values;
        classes->for_all_subkeys = for_all;
    }
    if (classes->count) {
        return LR_OK;
    }
    if (fits_one) {
        return LR_FAIL(error, LR_BAD_INPUT,
                       "%s: has the %zu classes of one subkey; say which with --subkeys",
                       predictions->name, columns);
    }
    return LR_FAIL(error, LR_BAD_INPUT,
                   "%s: has %zu predictions a trace, but %zu subkey%s of %s, with %zu values or "
                   "%zu levels of the model %s, would have %zu or %zu; check --subkeys and --model",
                   predictions->name, columns, target->subkeys, lr_plural(target->subkeys),
                   target->name, values, levels, target->model, target->subkeys * values,
                   target->subkeys * levels);
}

/* `surprise` comes with the count of each value. */
static lr_status weigh(size_t values, lr_prediction_classes *classes, lr_error *error)
{
    double *counts = lr_allocate_zeroed(classes->count, sizeof *counts), total = 0, usual = 0;
    if (!counts) {
        return LR_OUT_OF_MEMORY(error);
    }
    for (size_t value = 0; value < values; value++) {
        counts[classes->of_value[value]] += classes->surprise[value];
        total += classes->surprise[value];
    }
    classes->balanced = true;
    for (size_t value = 0; value < values; value++) {
        double own = classes->surprise[value], count = counts[classes->of_value[value]];
        if (own > 0) {
            classes->surprise[value] = log(total / count);
            classes->entropy += own / total * log2(total / count);
            classes->balanced &= usual == 0 || count == usual;
            usual = count;
        }
    }
    free(counts);
    return LR_OK;
}

lr_status lr_prediction_classes_find(const lr_source *predictions, const lr_target *target,
                                     lr_prediction_classes *classes, lr_error *error)
{
    *classes = (lr_prediction_classes){0};
    if (!target->info.value_bits) {
        return LR_FAIL(error, LR_BAD_INPUT,
                       "%s: for predictions, the table must hold classes: whole numbers from 0",
                       target->table_name);
    }
    size_t room = (size_t)1 << target->info.value_bits;
    classes->of_value = lr_allocate_zeroed(room, sizeof *classes->of_value);
    classes->surprise = lr_allocate_zeroed(room, sizeof *classes->surprise);
    if (!classes->of_value || !classes->surprise) {
        return LR_OUT_OF_MEMORY(error);
    }
    size_t values = count_values(target, classes->surprise);
    size_t levels = number_levels(target->leakage_of_value, values, classes->of_value);
    if (!levels) {
        return LR_OUT_OF_MEMORY(error);
    }
    LR_TRY(choose_reading(predictions, &target->info, values, levels, classes, error));
    for (size_t value = 0; !classes->of_levels && value < values; value++) {
        classes->of_value[value] = (uint32_t)value;
    }
    return weigh(values, classes, error);
}

void lr_prediction_classes_free(lr_prediction_classes *classes)
{
    free(classes->of_value);
    free(classes->surprise);
}
