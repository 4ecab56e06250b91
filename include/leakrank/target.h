/* What is attacked: a cipher's intermediate value, a model of its leakage, and which subkeys. */
#ifndef LEAKRANK_TARGET_H
#define LEAKRANK_TARGET_H

#include <leakrank/source.h>

LR_BEGIN_API

#define LR_MAX_TABLE_SIDE 4096 /* guesses, and texts */

/* All zeros give the Hamming weight of all of AES's first S-boxes. The tables are copied. */
typedef struct {
    const char *name;      /* one in docs/targets.md; NULL for "aes-sbox" */
    const char *model;     /* "hw", "bit:N" or "value"; NULL for "hw" */
    const size_t *subkeys; /* distinct indices, in any order; NULL for all */
    size_t subkey_count;

    /* In place of `name`: the intermediate value for each guess (row) and text (column). A text has
     * `text_bytes` whole numbers, up to LR_MAX_SUBKEYS, of any type. Each meets one of the key's.
     * docs/targets.md says to which values a model applies. */
    const double *table;
    size_t table_guesses, table_texts;
    size_t text_bytes;
    bool table_uses_ciphertexts;

    /* In place of `model`: the leakage of each intermediate value. */
    const double *model_table;
    size_t model_size;

    const char *table_name, *model_table_name; /* for messages; may be NULL */

    /* The device decrypts, so its first round is the one next to the ciphertext. */
    bool decrypts;
} lr_target_options;

typedef struct lr_target lr_target;

typedef struct {
    const char *name, *model;
    size_t subkeys;             /* how many are attacked */
    const size_t *indices;      /* which ones, rising */
    size_t all_subkeys;         /* that the target has */
    size_t guesses;             /* for each subkey */
    unsigned key_bits;          /* in the attacked subkeys, rounded up */
    unsigned value_bits;        /* of the intermediate value; 0 if a table's values are not bytes */
    size_t text_bytes;          /* of the text that each trace needs */
    bool uses_ciphertexts;      /* else plaintexts */
    const char *round_key;      /* what the subkeys make up: "last round key"; NULL for a table */
    const char *assumed_cipher; /* without a key: "AES-128"; NULL for a table */
    bool name_given, model_given; /* else they are the defaults, and a search may try others */
    /* A table beyond 256 guesses, 256 texts, 32 subkeys or values of 8 bits. Only lr_attack() and
     * lr_snr() take it. `text_bytes` then counts two for each number, and `value_bits` may be 0. */
    bool is_large;
    bool decrypts;
} lr_target_info;

/* What a result keeps of its target, so that it outlives it. */
typedef struct {
    const char *name; /* static, like the next two */
    const char *round_key, *assumed_cipher;
    char model[16];
    bool uses_ciphertexts, decrypts;
    size_t guesses, texts, all_subkeys;
    char table_name[256]; /* empty unless the target is the user's table */
} lr_target_facts;

lr_status lr_target_create(const lr_target_options *options, lr_target **target, lr_error *error);
void lr_target_free(lr_target *target);

/* Valid until the target is freed. */
const lr_target_info *lr_target_describe(const lr_target *target);

lr_target_facts lr_target_facts_of(const lr_target *target);

/* The right guess for each attacked subkey, given the cipher's master key. */
lr_status lr_target_subkeys(const lr_target *target, const lr_key *key, size_t *subkeys,
                            lr_error *error);

LR_END_API
#endif
