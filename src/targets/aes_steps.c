#include "base/error.h"
#include "targets/aes.h"
#include "targets/step.h"

#include <string.h>

enum { BLOCK = 16 };

static unsigned sbox_output(size_t subkey, unsigned input)
{
    (void)subkey;
    return lr_aes_sbox[input];
}

static lr_status first_round_key(const lr_key *key, uint8_t *subkeys, unsigned *key_bits,
                                 lr_error *error)
{
    if (key->size != 16 && key->size != 24 && key->size != 32) {
        return LR_FAIL(error, LR_BAD_INPUT,
                       "the key has %zu bytes, but an AES key has 16, 24 or 32", key->size);
    }
    memcpy(subkeys, key->bytes, BLOCK);
    *key_bits = 8 * (unsigned)key->size;
    return LR_OK;
}

static void key_from_first_round(const uint8_t *subkeys, lr_key *key)
{
    key->size = BLOCK;
    memcpy(key->bytes, subkeys, BLOCK);
}

const lr_step lr_aes_first_round = {
    .name = "aes-sbox",
    .subkeys = BLOCK,
    .subkey_bits = 8,
    .value_bits = 8,
    .text_bytes = BLOCK,
    .text_parts = lr_text_bytes,
    .value = sbox_output,
    .split_key = first_round_key,
    .shortest_key_bits = 128,
    .join_key = key_from_first_round,
};
