#ifndef LR_TARGETS_TARGET_H
#define LR_TARGETS_TARGET_H

#include <leakrank/target.h>

#include "targets/step.h"

enum { LR_MAX_GUESSES = 256, LR_MAX_TEXTS = 256 };

/* The model's output for one subkey. It depends on text xor guess alone, so row 0 says it all. */
typedef struct {
    double leakage[LR_MAX_TEXTS][LR_MAX_GUESSES];
    uint8_t level[LR_MAX_TEXTS][LR_MAX_GUESSES]; /* numbers the distinct leakages */
    size_t levels;
} lr_prediction;

struct lr_target {
    lr_target_info info;
    const lr_step *step;
    size_t texts; /* how many values a text part takes */
    size_t indices[LR_MAX_SUBKEYS];
    char model[16];
    lr_prediction prediction;
};

/* `subkey` counts the attacked ones, here and below. */
const lr_prediction *lr_target_prediction(const lr_target *target, size_t subkey);

/* The text part of each row. */
void lr_target_text_parts(const lr_target *target, size_t subkey, lr_matrix texts, uint8_t *parts);

/* The size of the cipher's key: of `key`, or the shortest if there is none. */
lr_status lr_target_key_bits(const lr_target *target, const lr_key *key, unsigned *bits,
                             lr_error *error);

/* False if these guesses do not determine a master key of that many bits. */
bool lr_target_master_key(const lr_target *target, const uint8_t *guesses, unsigned bits,
                          lr_key *key);

#endif
