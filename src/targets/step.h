/* One attacked step of a cipher. To add one, write its file and give it a row in steps.c.
 *
 * Its intermediate value is value(text part xor guess), xored with the text's mask if the step has
 * one. A mask is the register's other content, whose distance from the value is what leaks. */
#ifndef LR_TARGETS_STEP_H
#define LR_TARGETS_STEP_H

#include <leakrank/source.h>

/* One small number from each text, for one subkey. */
typedef void lr_text_reader(lr_matrix texts, size_t subkey, uint8_t *parts);

typedef struct {
    const char *name;
    size_t subkeys;
    unsigned subkey_bits; /* 4, 6 or 8 */
    unsigned value_bits;  /* 4 or 8 */
    size_t text_bytes;
    bool uses_ciphertexts;
    bool boxes_differ; /* `value` depends on the subkey */
    lr_text_reader *text_parts;
    lr_text_reader *masks; /* may be NULL */
    unsigned (*value)(size_t subkey, unsigned input);
    /* All the subkeys of a master key, and the number of bits that the cipher's key has. */
    lr_status (*split_key)(const lr_key *key, uint8_t *subkeys, unsigned *key_bits,
                           lr_error *error);
    unsigned shortest_key_bits;
    const char *shortest_cipher; /* NULL if keys have one size */
    /* The shortest master key, from all the subkeys. NULL where they do not determine it. */
    void (*join_key)(const uint8_t *subkeys, lr_key *key);
} lr_step;

/* NULL beyond the last. */
const lr_step *lr_step_at(size_t index);

/* NULL for the default. */
lr_status lr_step_find(const char *name, const lr_step **step, lr_error *error);

/* Byte `subkey` of each text. */
lr_text_reader lr_text_bytes;

extern const lr_step lr_aes_first_round, lr_aes_last_round, lr_aes_last_round_distance;
extern const lr_step lr_des_first_round, lr_des_first_round_distance;
extern const lr_step lr_present_first_round;

#endif
