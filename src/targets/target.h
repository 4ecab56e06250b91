#ifndef LR_TARGETS_TARGET_H
#define LR_TARGETS_TARGET_H

#include <leakrank/target.h>

#include "targets/step.h"

enum { LR_MAX_GUESSES = 256, LR_MAX_TEXTS = 256, LR_MAX_VALUES = 256 };

/* For one subkey, and a mask of 0. In a cipher these depend on text xor guess alone, so that row 0
 * says it all. */
typedef struct {
    double leakage[LR_MAX_TEXTS][LR_MAX_GUESSES];
    uint8_t level[LR_MAX_TEXTS][LR_MAX_GUESSES]; /* numbers a guess's distinct leakages */
    uint8_t value[LR_MAX_TEXTS][LR_MAX_GUESSES];
} lr_prediction;

struct lr_target {
    lr_target_info info;
    const lr_step *step; /* NULL for the user's table */
    size_t texts;        /* how many values a text part takes */
    size_t levels;
    size_t indices[LR_MAX_SUBKEYS];
    char model[16];
    char table_name[256];
    bool model_chosen; /* for the user's table: it is not just the default */
    /* These two are unused if the target has no value bits. */
    double leakage_of_value[LR_MAX_VALUES];
    uint8_t level_of_value[LR_MAX_VALUES];
    lr_prediction *predictions;
};

static inline bool lr_target_has_masks(const lr_target *target)
{
    return target->step && target->step->masks;
}

/* `subkey` counts the attacked ones, here and below. */
const lr_prediction *lr_target_prediction(const lr_target *target, size_t subkey);

/* The text part of each row, and its mask; `masks` is not touched if the target has none. */
void lr_target_read_texts(const lr_target *target, size_t subkey, lr_matrix texts, uint8_t *parts,
                          uint8_t *masks);

/* The intermediate value. The target must have value bits. */
static inline unsigned lr_target_value(const lr_target *target, size_t subkey, unsigned part,
                                       unsigned mask, size_t guess)
{
    return lr_target_prediction(target, subkey)->value[part][guess] ^
           (lr_target_has_masks(target) ? mask : 0);
}

/* Refuses a text beyond the user's table. The message counts rows from `first_row`. */
lr_status lr_target_check_texts(const lr_target *target, lr_matrix texts, size_t first_row,
                                lr_error *error);

/* The size of the cipher's key: of `key`, or the shortest if there is none. */
lr_status lr_target_key_bits(const lr_target *target, const lr_key *key, unsigned *bits,
                             lr_error *error);

/* False if these guesses do not determine a master key of that many bits. */
bool lr_target_master_key(const lr_target *target, const uint8_t *guesses, unsigned bits,
                          lr_key *key);

/* Fills in all but the choice of subkeys, from the user's table. */
lr_status lr_target_from_table(lr_target *target, const lr_target_options *options,
                               lr_error *error);

typedef struct {
    bool transposed, as_leakage;
} lr_table_reading;

/* A new target from the same table. It is NULL unless each change is possible and makes a
 * difference; a model that the user chose is taken as meant. */
lr_status lr_target_reread(const lr_target *target, lr_table_reading reading, lr_target **other,
                           lr_error *error);

/* Stands for texts that are class labels already. It predicts nothing, and needs no freeing. */
void lr_target_for_labels(size_t columns, size_t classes, lr_target *target);

/* Gives equal leakages equal numbers, and returns how many there are. */
size_t lr_number_levels(const double *leakages, size_t count, uint8_t *levels);

#endif
