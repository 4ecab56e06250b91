#include "base/error.h"
#include "targets/aes.h"
#include "targets/step.h"

#include <string.h>

enum { BLOCK = LR_AES_BLOCK };

static unsigned sbox_output(size_t subkey, unsigned input)
{
    (void)subkey;
    return lr_aes_sbox[input];
}

static unsigned sbox_input(size_t subkey, unsigned output)
{
    (void)subkey;
    return lr_aes_inverse_sbox[output];
}

/* The ciphertext byte that replaces the S-box's input in the state register. */
static void overwriting_bytes(lr_matrix texts, size_t subkey, uint8_t *masks)
{
    lr_text_bytes(texts, lr_aes_shifted_from(subkey), masks);
}

static lr_status round_key(const lr_key *key, bool last, uint8_t *subkeys, unsigned *key_bits,
                           lr_error *error)
{
    lr_aes_schedule schedule;
    if (!lr_aes_expand_key(key->bytes, key->size, &schedule)) {
        return LR_FAIL(error, LR_BAD_INPUT,
                       "the key has %zu bytes, but an AES key has 16, 24 or 32", key->size);
    }
    memcpy(subkeys, schedule.round_keys + (last ? schedule.rounds * BLOCK : 0), BLOCK);
    *key_bits = 8 * (unsigned)key->size;
    return LR_OK;
}

static lr_status first_round_key(const lr_key *key, uint8_t *subkeys, unsigned *key_bits,
                                 lr_error *error)
{
    return round_key(key, false, subkeys, key_bits, error);
}

static lr_status last_round_key(const lr_key *key, uint8_t *subkeys, unsigned *key_bits,
                                lr_error *error)
{
    return round_key(key, true, subkeys, key_bits, error);
}

static void key_from_first_round(const uint8_t *subkeys, lr_key *key)
{
    key->size = BLOCK;
    memcpy(key->bytes, subkeys, BLOCK);
}

static void key_from_last_round(const uint8_t *subkeys, lr_key *key)
{
    key_from_first_round(subkeys, key);
    lr_aes128_rewind_key(key->bytes);
}

#define AES_STEP                                                              \
    .subkeys = BLOCK, .subkey_bits = 8, .value_bits = 8, .text_bytes = BLOCK, \
    .text_parts = lr_text_bytes, .shortest_key_bits = 128, .shortest_cipher = "AES-128"

const lr_step lr_aes_first_round = {
    .name = "aes-sbox",
    AES_STEP,
    .value = sbox_output,
    .split_key = first_round_key,
    .join_key = key_from_first_round,
};

const lr_step lr_aes_last_round = {
    .name = "aes-last-round",
    AES_STEP,
    .uses_ciphertexts = true,
    .value = sbox_input,
    .split_key = last_round_key,
    .join_key = key_from_last_round,
};

const lr_step lr_aes_last_round_distance = {
    .name = "aes-last-round-hd",
    AES_STEP,
    .uses_ciphertexts = true,
    .masks = overwriting_bytes,
    .value = sbox_input,
    .split_key = last_round_key,
    .join_key = key_from_last_round,
};
