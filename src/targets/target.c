#include "targets/target.h"

#include "base/error.h"
#include "base/matrix.h"
#include "base/sizes.h"
#include "targets/model.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

size_t lr_number_levels(const double *leakages, size_t count, uint8_t *levels)
{
    size_t distinct = 0;
    for (size_t i = 0; i < count; i++) {
        size_t same = 0;
        while (same < i && leakages[same] != leakages[i]) {
            same++;
        }
        levels[i] = same < i ? levels[same] : (uint8_t)distinct++;
    }
    return distinct;
}

static void predict(const lr_target *target, size_t box, lr_prediction *prediction)
{
    for (unsigned input = 0; input < target->texts; input++) {
        unsigned value = target->step->value(box, input);
        for (size_t text = 0; text < target->texts; text++) {
            prediction->leakage[text][text ^ input] = target->leakage_of_value[value];
            prediction->level[text][text ^ input] = target->level_of_value[value];
            prediction->value[text][text ^ input] = (uint8_t)value;
        }
    }
}

static lr_status from_cipher(lr_target *target, const lr_target_options *options, lr_error *error)
{
    LR_TRY(lr_step_find(options->name, &target->step, error));
    const lr_step *step = target->step;
    LR_TRY(lr_model_tabulate(options, step->value_bits, target->leakage_of_value, target->model,
                             error));
    target->levels = lr_number_levels(target->leakage_of_value, (size_t)1 << step->value_bits,
                                      target->level_of_value);
    target->texts = (size_t)1 << step->subkey_bits;
    target->info = (lr_target_info){
        .name = step->name,
        .all_subkeys = step->subkeys,
        .guesses = target->texts,
        .value_bits = step->value_bits,
        .text_bytes = step->text_bytes,
        .uses_ciphertexts = step->uses_ciphertexts,
        .round_key = step->uses_ciphertexts ? "last round key" : "first round key",
        .assumed_cipher = step->shortest_cipher,
    };
    size_t boxes = step->boxes_differ ? step->subkeys : 1;
    target->predictions = calloc(boxes, sizeof *target->predictions);
    if (!target->predictions) {
        return LR_OUT_OF_MEMORY(error);
    }
    for (size_t box = 0; box < boxes; box++) {
        predict(target, box, &target->predictions[box]);
    }
    return LR_OK;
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

void lr_target_free(lr_target *target)
{
    if (target) {
        free(target->predictions);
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
                             .guesses = info->guesses,
                             .texts = target->texts};
    memcpy(facts.model, target->model, sizeof facts.model);
    memcpy(facts.table_name, target->table_name, sizeof facts.table_name);
    return facts;
}

const lr_prediction *lr_target_prediction(const lr_target *target, size_t subkey)
{
    return &target->predictions[target->step && target->step->boxes_differ ? target->indices[subkey]
                                                                           : 0];
}

void lr_target_read_texts(const lr_target *target, size_t subkey, lr_matrix texts, uint8_t *parts,
                          uint8_t *masks)
{
    (target->step ? target->step->text_parts : lr_text_bytes)(texts, target->indices[subkey],
                                                              parts);
    if (lr_target_has_masks(target)) {
        target->step->masks(texts, target->indices[subkey], masks);
    }
}

lr_status lr_target_check_texts(const lr_target *target, lr_matrix texts, size_t first_row,
                                lr_error *error)
{
    for (size_t row = 0; !target->step && target->texts < LR_MAX_TEXTS && row < texts.rows; row++) {
        const uint8_t *text = lr_matrix_row(texts, row);
        for (const size_t *index = target->indices; index < target->indices + target->info.subkeys;
             index++) {
            if (text[*index] >= target->texts) {
                return LR_FAIL(error, LR_BAD_INPUT, "row %zu, column %zu is %u, but %s %s 0 to %zu",
                               first_row + row, *index, text[*index],
                               target->predictions ? target->table_name : "the groups",
                               target->predictions ? "has columns for texts" : "are",
                               target->texts - 1);
            }
        }
    }
    return LR_OK;
}

static lr_status split_key(const lr_target *target, const lr_key *key, uint8_t *subkeys,
                           unsigned *bits, lr_error *error)
{
    if (target->step) {
        return target->step->split_key(key, subkeys, bits, error);
    }
    if (key->size != target->info.all_subkeys) {
        return LR_FAIL(error, LR_BAD_INPUT, "the key has %zu bytes, but the texts have %zu",
                       key->size, target->info.all_subkeys);
    }
    for (const size_t *index = target->indices; index < target->indices + target->info.subkeys;
         index++) {
        if (key->bytes[*index] >= target->info.guesses) {
            return LR_FAIL(error, LR_BAD_INPUT,
                           "byte %zu of the key is %u, but %s has rows for guesses 0 to %zu",
                           *index, key->bytes[*index], target->table_name,
                           target->info.guesses - 1);
        }
    }
    memcpy(subkeys, key->bytes, key->size);
    return LR_OK;
}

lr_status lr_target_subkeys(const lr_target *target, const lr_key *key, size_t *subkeys,
                            lr_error *error)
{
    uint8_t all[LR_MAX_SUBKEYS];
    unsigned bits;
    LR_TRY(split_key(target, key, all, &bits, error));
    for (size_t i = 0; i < target->info.subkeys; i++) {
        subkeys[i] = all[target->indices[i]];
    }
    return LR_OK;
}

lr_status lr_target_key_bits(const lr_target *target, const lr_key *key, unsigned *bits,
                             lr_error *error)
{
    uint8_t all[LR_MAX_SUBKEYS];
    *bits =
        target->step ? target->step->shortest_key_bits : bits_of(target, target->info.all_subkeys);
    return key->size ? split_key(target, key, all, bits, error) : LR_OK;
}

bool lr_target_master_key(const lr_target *target, const uint8_t *guesses, unsigned bits,
                          lr_key *key)
{
    const lr_step *step = target->step;
    if (target->info.subkeys != target->info.all_subkeys) {
        return false;
    }
    if (!step) {
        key->size = target->info.subkeys;
        memcpy(key->bytes, guesses, key->size);
        return true;
    }
    if (!step->join_key || bits != step->shortest_key_bits) {
        return false;
    }
    step->join_key(guesses, key);
    return true;
}
