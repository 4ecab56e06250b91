#include "targets/target.h"

#include "base/error.h"
#include "base/matrix.h"
#include "base/sizes.h"
#include "targets/model.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const lr_step *const steps[] = {&lr_aes_first_round};

static lr_status find_step(const char *name, const lr_step **step, lr_error *error)
{
    for (size_t i = 0; i < LR_COUNT_OF(steps); i++) {
        if (!name || strcmp(name, steps[i]->name) == 0) {
            *step = steps[i];
            return LR_OK;
        }
    }
    return LR_FAIL(error, LR_BAD_ARGUMENT, "unknown target '%s': use aes-sbox", name);
}

static lr_status choose_subkeys(lr_target *target, const lr_target_options *options,
                                lr_error *error)
{
    size_t available = target->step->subkeys;
    bool chosen[LR_MAX_SUBKEYS] = {false};
    for (size_t i = 0; options->subkeys && i < options->subkey_count; i++) {
        size_t index = options->subkeys[i];
        if (index >= available) {
            return LR_FAIL(error, LR_BAD_ARGUMENT, "there is no subkey %zu: %s has 0 to %zu", index,
                           target->step->name, available - 1);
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

static void predict(const lr_target *target, const double *model, lr_prediction *prediction)
{
    for (unsigned input = 0; input < target->texts; input++) {
        double leakage = model[target->step->value(0, input)];
        unsigned same = 0;
        while (same < input && prediction->leakage[0][same] != leakage) {
            same++;
        }
        size_t level = same < input ? prediction->level[0][same] : prediction->levels++;
        for (size_t text = 0; text < target->texts; text++) {
            prediction->leakage[text][text ^ input] = leakage;
            prediction->level[text][text ^ input] = (uint8_t)level;
        }
    }
}

static lr_status set_up(lr_target *target, const lr_target_options *options, lr_error *error)
{
    LR_TRY(find_step(options->name, &target->step, error));
    const lr_step *step = target->step;
    const char *model_name = options->model ? options->model : "hw";
    double model[LR_MAX_TEXTS];
    LR_TRY(lr_model_tabulate(model_name, step->value_bits, model, error));
    snprintf(target->model, sizeof target->model, "%s", model_name);
    target->texts = (size_t)1 << step->subkey_bits;
    target->info = (lr_target_info){
        .name = step->name,
        .model = target->model,
        .indices = target->indices,
        .guesses = target->texts,
        .text_bytes = step->text_bytes,
        .uses_ciphertexts = step->uses_ciphertexts,
    };
    predict(target, model, &target->prediction);
    return choose_subkeys(target, options, error);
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
    free(target);
}

const lr_target_info *lr_target_describe(const lr_target *target)
{
    return &target->info;
}

const lr_prediction *lr_target_prediction(const lr_target *target, size_t subkey)
{
    (void)subkey;
    return &target->prediction;
}

void lr_target_text_parts(const lr_target *target, size_t subkey, lr_matrix texts, uint8_t *parts)
{
    target->step->text_parts(texts, target->indices[subkey], parts);
}

lr_status lr_target_subkeys(const lr_target *target, const lr_key *key, size_t *subkeys,
                            lr_error *error)
{
    uint8_t all[LR_MAX_SUBKEYS];
    unsigned bits;
    LR_TRY(target->step->split_key(key, all, &bits, error));
    for (size_t i = 0; i < target->info.subkeys; i++) {
        subkeys[i] = all[target->indices[i]];
    }
    return LR_OK;
}

lr_status lr_target_key_bits(const lr_target *target, const lr_key *key, unsigned *bits,
                             lr_error *error)
{
    uint8_t all[LR_MAX_SUBKEYS];
    *bits = target->step->shortest_key_bits;
    return key->size ? target->step->split_key(key, all, bits, error) : LR_OK;
}

bool lr_target_master_key(const lr_target *target, const uint8_t *guesses, unsigned bits,
                          lr_key *key)
{
    const lr_step *step = target->step;
    if (!step->join_key || target->info.subkeys != step->subkeys ||
        bits != step->shortest_key_bits) {
        return false;
    }
    step->join_key(guesses, key);
    return true;
}
