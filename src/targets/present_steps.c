#include "base/error.h"
#include "base/matrix.h"
#include "targets/present.h"
#include "targets/step.h"

static uint8_t hex_digit(const uint8_t *bytes, size_t index)
{
    return bytes[index / 2] >> (index % 2 ? 0 : 4) & 15;
}

static void text_digits(lr_matrix texts, size_t subkey, uint8_t *parts)
{
    for (size_t row = 0; row < texts.rows; row++) {
        parts[row] = hex_digit(lr_matrix_row(texts, row), subkey);
    }
}

static unsigned sbox_output(size_t subkey, unsigned input)
{
    (void)subkey;
    return lr_present_sbox[input];
}

/* It is the first 64 bits of the key. */
static lr_status first_round_key(const lr_key *key, uint8_t *subkeys, unsigned *key_bits,
                                 lr_error *error)
{
    if (key->size != 10 && key->size != 16) {
        return LR_FAIL(error, LR_BAD_INPUT, "the key has %zu bytes, but a PRESENT key has 10 or 16",
                       key->size);
    }
    for (size_t i = 0; i < LR_PRESENT_BOXES; i++) {
        subkeys[i] = hex_digit(key->bytes, i);
    }
    *key_bits = 8 * (unsigned)key->size;
    return LR_OK;
}

const lr_step lr_present_first_round = {
    .name = "present-sbox",
    .subkeys = LR_PRESENT_BOXES,
    .subkey_bits = 4,
    .value_bits = 4,
    .text_bytes = LR_PRESENT_BLOCK,
    .text_parts = text_digits,
    .value = sbox_output,
    .split_key = first_round_key,
    .shortest_key_bits = 80,
    .shortest_cipher = "PRESENT-80",
};
