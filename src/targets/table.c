/* The user's own table of intermediate values. Each number of the text meets one of the key. */
#include "base/error.h"
#include "base/sizes.h"
#include "targets/model.h"
#include "targets/target.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const char *name_of(const lr_target_options *options)
{
    return options->table_name ? options->table_name : "the target's table";
}

/* 0 unless every value is a whole number of 16 bits. */
static size_t largest_number(const double *values, size_t count)
{
    size_t largest = 0;
    for (size_t i = 0; i < count; i++) {
        if (!(values[i] >= 0 && values[i] <= UINT16_MAX && values[i] == (uint16_t)values[i])) {
            return 0;
        }
        largest = lr_max(largest, (size_t)values[i]);
    }
    return largest;
}

static bool has_wide_side(const lr_target_options *options)
{
    return options->table_guesses > LR_MAX_GUESSES || options->table_texts > LR_MAX_INPUTS;
}

/* Sets `*values` to how many the model must know, or to 0 if the table is the leakage itself. So is
 * a table of bytes with larger entries, unless a model is named. */
static lr_status count_values(lr_target *target, const lr_target_options *options, size_t *values,
                              lr_error *error)
{
    size_t largest = largest_number(options->table, options->table_guesses * options->table_texts);
    bool has_model =
        options->model_table || (options->model && strcasecmp(options->model, "value") != 0);
    *values = largest && (largest < LR_MAX_VALUES || has_model || has_wide_side(options))
                  ? largest + 1
                  : 0;
    if (has_model && !*values) {
        return LR_FAIL(
            error, LR_BAD_INPUT,
            "%s: has values that are not whole numbers from 0 to 65535, so its only model is value",
            name_of(options));
    }
    snprintf(target->model, sizeof target->model, "value");
    return LR_OK;
}

static void predict_guess(lr_target *target, size_t guess, const double *values)
{
    size_t stride = target->predicted.stride;
    double leakages[LR_MAX_INPUTS];
    lr_level levels[LR_MAX_INPUTS];
    for (size_t input = 0; input < target->inputs; input++) {
        lr_value value = target->info.value_bits ? (lr_value)values[input] : 0;
        leakages[input] = target->info.value_bits ? target->leakage_of_value[value] : values[input];
        target->predicted.value[input * stride + guess] = value;
        target->predicted.leakage[input * stride + guess] = leakages[input];
    }
    target->levels = lr_max(target->levels, lr_number_levels(leakages, target->inputs, levels));
    for (size_t input = 0; input < target->inputs; input++) {
        target->predicted.level[input * stride + guess] = levels[input];
    }
}

lr_status lr_target_from_table(lr_target *target, const lr_target_options *options, lr_error *error)
{
    size_t guesses = options->table_guesses, texts = options->table_texts;
    if (guesses < 2 || guesses > LR_MAX_TABLE_SIDE || texts < 2 || texts > LR_MAX_TABLE_SIDE) {
        return LR_FAIL(error, LR_BAD_INPUT,
                       "%s: is %zu x %zu, but must have 2 to %d rows (guesses) and "
                       "columns (texts)",
                       name_of(options), guesses, texts, LR_MAX_TABLE_SIDE);
    }
    if (options->text_bytes == 0 || options->text_bytes > LR_MAX_SUBKEYS) {
        return LR_FAIL(error, LR_BAD_INPUT, "%s: a table takes texts of 1 to %d numbers, not %zu",
                       name_of(options), LR_MAX_SUBKEYS, options->text_bytes);
    }
    LR_TRY(lr_model_check_values(name_of(options), options->table, guesses, texts, error));
    snprintf(target->table_name, sizeof target->table_name, "%s", name_of(options));
    target->inputs = texts;
    target->model_chosen = options->model || options->model_table;
    size_t values;
    LR_TRY(count_values(target, options, &values, error));
    bool is_wide = has_wide_side(options) || values > LR_MAX_VALUES;
    bool is_large = is_wide || options->text_bytes > LR_MAX_KEY_BYTES;
    target->info = (lr_target_info){
        .name = "table",
        .all_subkeys = options->text_bytes,
        .guesses = guesses,
        .text_bytes = options->text_bytes << is_large,
        .is_large = is_large,
        .uses_ciphertexts = options->table_uses_ciphertexts,
    };
    if (is_wide) {
        return lr_target_fill_wide(target, options, values, error);
    }
    if (values) {
        target->info.value_bits = lr_bit_length(values - 1);
        LR_TRY(lr_model_tabulate_below(options, values, target->leakage_of_value, target->model,
                                       error));
    }
    lr_number_levels(target->leakage_of_value, (size_t)1 << target->info.value_bits,
                     target->level_of_value);
    LR_TRY(lr_target_allocate(target, 1, error));
    for (size_t guess = 0; guess < guesses; guess++) {
        predict_guess(target, guess, options->table + guess * texts);
    }
    return LR_OK;
}

static double entry(const lr_target *target, size_t row, size_t column)
{
    if (lr_target_is_wide(target)) {
        size_t at = row * target->inputs + column;
        return target->wide.value ? target->wide.value[at] : target->wide.leakage[at];
    }
    return target->info.value_bits ? lr_target_values(target, 0, column)[row]
                                   : lr_target_leakages(target, 0, column)[row];
}

lr_status lr_target_reread(const lr_target *target, lr_table_reading reading, lr_target **other,
                           lr_error *error)
{
    const lr_target_info *info = &target->info;
    size_t texts = target->inputs;
    unsigned bits = lr_target_value_bits(target);
    *other = NULL;
    if ((reading.transposed && info->guesses != texts) ||
        (reading.as_leakage && (target->model_chosen || bits <= 1))) {
        return LR_OK;
    }
    double *table = calloc(info->guesses * texts, sizeof *table);
    if (!table) {
        return LR_OUT_OF_MEMORY(error);
    }
    bool differs = !reading.transposed;
    for (size_t i = 0; i < info->guesses * texts; i++) {
        double own = entry(target, i / texts, i % texts);
        table[i] = reading.transposed ? entry(target, i % texts, i / texts) : own;
        differs |= table[i] != own;
    }
    bool keeps_model = bits && !reading.as_leakage;
    char name[sizeof target->table_name];
    snprintf(name, sizeof name, "%.240s%s", target->table_name,
             reading.transposed ? " (transposed)" : "");
    lr_target_options options = {
        .model = keeps_model ? NULL : "value",
        .subkeys = info->indices,
        .subkey_count = info->subkeys,
        .table = table,
        .table_guesses = info->guesses,
        .table_texts = texts,
        .text_bytes = info->all_subkeys,
        .table_uses_ciphertexts = info->uses_ciphertexts,
        .model_table = !keeps_model                ? NULL
                       : lr_target_is_wide(target) ? target->wide.leakage
                                                   : target->leakage_of_value,
        .model_size = (size_t)1 << bits,
        .table_name = name,
    };
    lr_status status = differs ? lr_target_create(&options, other, error) : LR_OK;
    if (*other && keeps_model) {
        memcpy((*other)->model, target->model, sizeof target->model);
    }
    free(table);
    return status;
}

void lr_target_for_labels(size_t columns, size_t classes, lr_target *target)
{
    bool in_pairs = classes > LR_MAX_INPUTS;
    *target = (lr_target){
        .info = {.name = "labels",
                 .model = "",
                 .subkeys = columns,
                 .indices = target->indices,
                 .all_subkeys = columns,
                 .text_bytes = columns << in_pairs,
                 .is_large = in_pairs},
        .is_part = in_pairs,
        .inputs = classes,
    };
    for (size_t column = 0; column < columns; column++) {
        target->indices[column] = column;
    }
}
