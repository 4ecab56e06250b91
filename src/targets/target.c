#include "targets/target.h"

#include "base/error.h"
#include "base/matrix.h"
#include "base/sizes.h"
#include "targets/model.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

size_t lr_number_levels(const double *leakages, size_t count, lr_level *levels)
{
    size_t distinct = 0;
    for (size_t i = 0; i < count; i++) {
        size_t same = 0;
        while (same < i && leakages[same] != leakages[i]) {
            same++;
        }
        levels[i] = same < i ? levels[same] : (lr_level)distinct++;
    }
    return distinct;
}

lr_status lr_target_allocate(lr_target *target, size_t tables, lr_error *error)
{
    size_t stride = lr_divide_up(target->info.guesses, 4) * 4, size = target->inputs * stride;
    target->predicted.stride = stride;
    target->predicted.subkey_stride = tables > 1 ? size : 0;
    target->predicted.leakage = calloc(tables * size, sizeof(double));
    target->predicted.level = calloc(tables * size, sizeof(lr_level));
    target->predicted.value = calloc(tables * size, sizeof(lr_value));
    return target->predicted.leakage && target->predicted.level && target->predicted.value
               ? LR_OK
               : LR_OUT_OF_MEMORY(error);
}

/* Under XOR, the first row gives the others without a call for each entry. */
static void predict(const lr_target *target, size_t table)
{
    size_t first = table * target->predicted.subkey_stride, guesses = target->info.guesses;
    lr_value *values = target->predicted.value + first;
    double *leakages = target->predicted.leakage + first;
    lr_level *levels = target->predicted.level + first;
    for (unsigned input = 0; input < target->inputs; input++) {
        bool follows = input > 0 && lr_target_is_xor(target);
        size_t at = input * target->predicted.stride;
        for (unsigned guess = 0; guess < guesses; guess++, at++) {
            unsigned value =
                follows ? values[input ^ guess] : target->intermediate->value(table, input, guess);
            values[at] = (lr_value)value;
            leakages[at] = target->leakage_of_value[value];
            levels[at] = target->level_of_value[value];
        }
    }
}

/* The target must have its model. */
static lr_status take_row(lr_target *target, const lr_intermediate *row, lr_direction direction,
                          lr_error *error)
{
    target->intermediate = row;
    target->structure = row->structure;
    target->swapped = direction.swapped;
    target->info.name = row->names[direction.decrypts];
    target->info.decrypts = direction.decrypts;
    target->info.uses_ciphertexts = row->end->is_ciphertext != direction.swapped;
    target->info.round_key = lr_round_key_name(row->end);
    size_t tables = row->differs_by_subkey ? row->subkeys : 1;
    LR_TRY(lr_target_allocate(target, tables, error));
    for (size_t table = 0; table < tables; table++) {
        predict(target, table);
    }
    return LR_OK;
}

static lr_status from_cipher(lr_target *target, const lr_target_options *options, lr_error *error)
{
    const lr_intermediate *row;
    LR_TRY(lr_intermediate_find(options->name, options->decrypts, &row, error));
    LR_TRY(lr_model_tabulate(options, row->value_bits, target->leakage_of_value, target->model,
                             error));
    target->levels = lr_number_levels(target->leakage_of_value, (size_t)1 << row->value_bits,
                                      target->level_of_value);
    target->inputs = row->inputs;
    target->decrypts_given = options->decrypts;
    target->info = (lr_target_info){
        .all_subkeys = row->subkeys,
        .guesses = row->guesses,
        .value_bits = row->value_bits,
        .text_bytes = row->cipher->block_bytes,
        .assumed_cipher = row->cipher->shortest_variant,
    };
    return take_row(target, row, (lr_direction){options->decrypts, false}, error);
}

static lr_status choose_subkeys(lr_target *target, const lr_target_options *options,
                                lr_error *error)
{
    size_t available = target->info.all_subkeys;
    bool chosen[LR_MAX_SUBKEYS] = {false};
    for (size_t i = 0; options->subkeys && i < options->subkey_count; i++) {
        size_t index = options->subkeys[i];
        if (index >= available) {
            return LR_FAIL(error, LR_BAD_ARGUMENT, "there is no subkey %zu: %s has 0 to %zu", index,
                           target->info.name, available - 1);
        }
        if (chosen[index]) {
            return LR_FAIL(error, LR_BAD_ARGUMENT, "subkey %zu is listed twice", index);
        }
        chosen[index] = true;
    }
    for (size_t index = 0; index < available; index++) {
        if (chosen[index] || !options->subkeys) {
            target->indices[target->info.subkeys++] = index;
        }
    }
    return target->info.subkeys ? LR_OK : LR_FAIL(error, LR_BAD_ARGUMENT, "no subkey is listed");
}

static unsigned bits_of(const lr_target *target, size_t subkeys)
{
    return (unsigned)ceil((double)subkeys * log2((double)target->info.guesses));
}

static lr_status set_up(lr_target *target, const lr_target_options *options, lr_error *error)
{
    if (options->table && options->decrypts) {
        return LR_FAIL(error, LR_BAD_ARGUMENT,
                       "--decrypt applies to the built-in ciphers; a table takes the texts that "
                       "--plaintexts names");
    }
    LR_TRY((options->table ? lr_target_from_table : from_cipher)(target, options, error));
    LR_TRY(choose_subkeys(target, options, error));
    target->info.model = target->model;
    target->info.name_given = options->name || options->table;
    target->info.model_given = options->model || options->model_table;
    target->info.indices = target->indices;
    target->info.key_bits = bits_of(target, target->info.subkeys);
    return LR_OK;
}

lr_status lr_target_create(const lr_target_options *options, lr_target **target, lr_error *error)
{
    lr_target *created = calloc(1, sizeof *created);
    lr_status status = created ? set_up(created, options, error) : LR_OUT_OF_MEMORY(error);
    if (status != LR_OK) {
        lr_target_free(created);
        return status;
    }
    *target = created;
    return LR_OK;
}

/* The caller must give the copy tables of its own. */
static lr_target *copy_of(const lr_target *target)
{
    lr_target *copy = malloc(sizeof *copy);
    if (copy) {
        *copy = *target;
        copy->info.model = copy->model;
        copy->info.indices = copy->indices;
    }
    return copy;
}

lr_status lr_target_vary(const lr_target *target, const lr_intermediate *row,
                         lr_direction direction, lr_target **other, lr_error *error)
{
    *other = copy_of(target);
    return *other ? take_row(*other, row, direction, error) : LR_OUT_OF_MEMORY(error);
}

lr_status lr_target_of_bit(const lr_target *target, unsigned bit, lr_target **other,
                           lr_error *error)
{
    lr_target *copy = *other = copy_of(target);
    if (!copy) {
        return LR_OUT_OF_MEMORY(error);
    }
    copy->levels = 2;
    snprintf(copy->model, sizeof copy->model, "bit:%u", bit);
    for (size_t value = 0; value < LR_MAX_VALUES; value++) {
        copy->leakage_of_value[value] = copy->level_of_value[value] = value >> bit & 1;
    }
    size_t tables = target->predicted.subkey_stride ? target->info.all_subkeys : 1;
    LR_TRY(lr_target_allocate(copy, tables, error));
    for (size_t i = 0; i < tables * copy->inputs * copy->predicted.stride; i++) {
        lr_value value = copy->predicted.value[i] = target->predicted.value[i];
        copy->predicted.leakage[i] = copy->predicted.level[i] = copy->level_of_value[value];
    }
    return LR_OK;
}

void lr_target_free(lr_target *target)
{
    if (target) {
        free(target->predicted.leakage);
        free(target->predicted.level);
        free(target->predicted.value);
        free(target->wide.value);
        free(target->wide.leakage);
        free(target);
    }
}

const lr_target_info *lr_target_describe(const lr_target *target)
{
    return &target->info;
}

lr_target_facts lr_target_facts_of(const lr_target *target)
{
    const lr_target_info *info = &target->info;
    lr_target_facts facts = {info->name,
                             info->round_key,
                             info->assumed_cipher,
                             .uses_ciphertexts = info->uses_ciphertexts,
                             .decrypts = info->decrypts,
                             .guesses = info->guesses,
                             .all_subkeys = info->all_subkeys,
                             .texts = target->inputs};
    memcpy(facts.model, target->model, sizeof facts.model);
    memcpy(facts.table_name, target->table_name, sizeof facts.table_name);
    return facts;
}

void lr_target_part(const lr_target *target, lr_range subkeys, lr_target *part)
{
    *part = *target;
    part->is_part = true;
    part->info.model = part->model;
    part->info.indices = part->indices;
    part->info.subkeys = part->info.all_subkeys = lr_range_length(subkeys);
    part->info.text_bytes = 2 * part->info.subkeys;
    for (size_t i = 0; i < part->info.subkeys; i++) {
        part->indices[i] = i;
    }
}

size_t lr_target_bytes(const lr_target *target)
{
    size_t wide = target->wide.value ? sizeof(uint16_t) : sizeof(double);
    size_t entry = lr_target_is_wide(target) ? wide : sizeof(double) + sizeof(lr_value);
    return target->inputs * target->predicted.stride * (entry + sizeof(lr_level));
}

static void label_numbers(lr_matrix texts, size_t subkey, lr_label *labels)
{
    for (size_t row = 0; row < texts.rows; row++) {
        labels[row] = (lr_label)lr_number_at(lr_matrix_row(texts, row), subkey);
    }
}

static void add_neighbour(const lr_target *target, size_t index, lr_matrix texts, lr_label *labels)
{
    size_t step = target->intermediate->chain_step, count = target->info.all_subkeys;
    size_t neighbour = index ? (index + count - step) % count : step;
    const lr_value *f = target->predicted.value;
    for (size_t row = 0; row < texts.rows; row++) {
        const uint8_t *text = lr_matrix_row(texts, row);
        labels[row] = lr_distance_label(
            text[index], (uint8_t)f[text[neighbour] ^ target->chain.subkeys[neighbour]]);
    }
}

void lr_target_read_labels(const lr_target *target, size_t subkey, lr_matrix texts,
                           lr_label *labels)
{
    const lr_intermediate *row = target->intermediate;
    size_t index = target->indices[subkey];
    if (!row) {
        (target->info.is_large ? label_numbers : lr_label_bytes)(texts, index, labels);
    } else if (row->chain_step && (index > 0 || target->chain.first_by_second)) {
        add_neighbour(target, index, texts, labels);
    } else if (row->read_inner_labels && target->depth > 0) {
        row->read_inner_labels(texts, index, labels);
    } else {
        row->read_labels(texts, index, labels);
    }
}

lr_status lr_target_check_texts(const lr_target *target, lr_matrix texts, size_t first_row,
                                lr_error *error)
{
    if (lr_target_is_chained(target) && !target->chain.given) {
        return LR_FAIL(error, LR_BAD_ARGUMENT,
                       "%s scores each subkey given the one before, so it needs a job with one "
                       "known key, or an attack",
                       target->info.name);
    }
    /* A large table's texts are checked as they are turned into pairs of bytes. */
    if (target->intermediate || target->info.is_large || target->inputs > UINT8_MAX) {
        return LR_OK;
    }
    bool is_table = target->predicted.leakage != NULL;
    for (size_t row = 0; row < texts.rows; row++) {
        const uint8_t *text = lr_matrix_row(texts, row);
        for (const size_t *index = target->indices; index < target->indices + target->info.subkeys;
             index++) {
            if (text[*index] >= target->inputs) {
                return LR_FAIL(error, LR_BAD_INPUT, "row %zu, column %zu is %u, but %s %s 0 to %zu",
                               first_row + row, *index, text[*index],
                               is_table ? target->table_name : "the groups",
                               is_table ? "has columns for texts" : "are", target->inputs - 1);
            }
        }
    }
    return LR_OK;
}

static unsigned table_subkey(const lr_target *target, const lr_key *key, size_t index)
{
    return target->is_part                  ? lr_number_at(key->bytes, index)
           : key->size == LR_KEY_OF_NUMBERS ? key->numbers[index]
                                            : key->bytes[index];
}

static lr_status check_key(const lr_target *target, const lr_key *key, lr_error *error)
{
    bool of_numbers = key->size == LR_KEY_OF_NUMBERS;
    if (target->intermediate && of_numbers) {
        return LR_FAIL(error, LR_BAD_INPUT, "the key is a table's, but %s",
                       target->intermediate->cipher->key_rule);
    }
    if (target->intermediate) {
        const lr_cipher *cipher = target->intermediate->cipher;
        return lr_cipher_key_bits(cipher, key->size)
                   ? LR_OK
                   : LR_FAIL(error, LR_BAD_INPUT, "the key has %zu bytes, but %s", key->size,
                             cipher->key_rule);
    }
    const char *noun = of_numbers || target->info.is_large ? "number" : "byte";
    size_t count = of_numbers ? key->count : key->size >> target->is_part;
    if (count != target->info.all_subkeys) {
        return LR_FAIL(error, LR_BAD_INPUT, "the key has %zu %ss, but the texts have %zu", count,
                       noun, target->info.all_subkeys);
    }
    for (const size_t *index = target->indices; index < target->indices + target->info.subkeys;
         index++) {
        if (table_subkey(target, key, *index) >= target->info.guesses) {
            return LR_FAIL(error, LR_BAD_INPUT,
                           "%s %zu of the key is %u, but %s has rows for guesses 0 to %zu", noun,
                           *index, table_subkey(target, key, *index), target->table_name,
                           target->info.guesses - 1);
        }
    }
    return LR_OK;
}

lr_status lr_target_subkeys(const lr_target *target, const lr_key *key, size_t *subkeys,
                            lr_error *error)
{
    LR_TRY(check_key(target, key, error));
    uint8_t round_key[LR_SUBKEYS_AT_ONCE];
    if (target->intermediate) {
        const lr_cipher_end *end = target->intermediate->end;
        end->split_key(end, key, target->depth, round_key);
    }
    for (size_t i = 0; i < target->info.subkeys; i++) {
        size_t index = target->indices[i];
        subkeys[i] = target->intermediate ? round_key[index] : table_subkey(target, key, index);
    }
    return LR_OK;
}

lr_status lr_target_key_bits(const lr_target *target, const lr_key *key, unsigned *bits,
                             lr_error *error)
{
    const lr_intermediate *row = target->intermediate;
    *bits = !row        ? bits_of(target, target->info.all_subkeys)
            : key->size ? lr_cipher_key_bits(row->cipher, key->size)
                        : row->cipher->key_sizes[0].bits;
    return key->size ? check_key(target, key, error) : LR_OK;
}

bool lr_target_master_key(const lr_target *target, const uint8_t *guesses, unsigned bits,
                          lr_key *key)
{
    const lr_intermediate *row = target->intermediate;
    if (target->info.subkeys != target->info.all_subkeys || target->info.is_large) {
        return false;
    }
    if (!row) {
        key->size = target->info.subkeys;
        memcpy(key->bytes, guesses, key->size);
        return true;
    }
    const lr_key_size *shortest = row->cipher->key_sizes;
    if (target->depth > 0 || bits != shortest->bits || shortest->open_bits[0]) {
        return false;
    }
    lr_known_rounds known = {.count = 1};
    memcpy(known.subkeys[0], guesses, row->subkeys);
    key->size = shortest->bytes;
    row->end->join_key(row->end, &known, 0, key);
    return true;
}

lr_model_range lr_target_model_range(const lr_target *target, size_t subkey, size_t guess)
{
    double least = INFINITY, greatest = -INFINITY, sum = 0;
    size_t count = target->info.value_bits ? (size_t)1 << target->info.value_bits : target->inputs;
    for (size_t i = 0; i < count; i++) {
        double leakage = target->info.value_bits ? target->leakage_of_value[i]
                                                 : lr_target_leakages(target, subkey, i)[guess];
        least = leakage < least ? leakage : least;
        greatest = leakage > greatest ? leakage : greatest;
        sum += leakage;
    }
    return (lr_model_range){sum / (double)count, greatest > least ? 1 / (greatest - least) : 0};
}
