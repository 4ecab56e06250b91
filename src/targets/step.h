/* One attacked step of a cipher. To add one, write its file and give it a row in target.c. */
#ifndef LR_TARGETS_STEP_H
#define LR_TARGETS_STEP_H

#include <leakrank/source.h>

typedef struct {
    const char *name;
    size_t subkeys;
    unsigned subkey_bits; /* a subkey is xored onto as many bits of the text */
    unsigned value_bits;
    size_t text_bytes;
    bool uses_ciphertexts;
    /* The bits of each text that meet this subkey. */
    void (*text_parts)(lr_matrix texts, size_t subkey, uint8_t *parts);
    /* The intermediate value, from the xor of text part and guess. */
    unsigned (*value)(size_t subkey, unsigned input);
    /* All the subkeys of a master key, and the number of bits that the cipher's key has. */
    lr_status (*split_key)(const lr_key *key, uint8_t *subkeys, unsigned *key_bits,
                           lr_error *error);
    unsigned shortest_key_bits;
    /* The shortest master key, from all the subkeys. NULL where they do not determine it. */
    void (*join_key)(const uint8_t *subkeys, lr_key *key);
} lr_step;

extern const lr_step lr_aes_first_round;

#endif
