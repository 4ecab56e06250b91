/* PRESENT, from Bogdanov et al., "PRESENT: An Ultra-Lightweight Block Cipher", and the target in
 * its first round. Keys and blocks have their highest byte first. */
#include "base/matrix.h"
#include "base/sizes.h"
#include "targets/cipher.h"
#include "targets/words.h"

enum { BLOCK = 8, ROUNDS = 31, BOXES = 16 };

typedef unsigned __int128 key_register;

static const uint8_t sbox[16] = {12, 5, 6, 11, 9, 0, 10, 13, 3, 14, 15, 8, 4, 7, 1, 2};

static key_register substitute_digit(key_register word, unsigned shift)
{
    unsigned digit = word >> shift & 15;
    return word ^ (key_register)(digit ^ sbox[digit]) << shift;
}

static void expand_key(const lr_key *key, uint64_t round_keys[ROUNDS + 1])
{
    unsigned bits = key->size == 16 ? 128 : 80;
    key_register state = 0;
    for (size_t i = 0; i < key->size; i++) {
        state = state << 8 | key->bytes[i];
    }
    for (unsigned round = 0; round <= ROUNDS; round++) {
        round_keys[round] = (uint64_t)(state >> (bits - 64));
        state = (state << 61 | state >> (bits - 61)) & ~(key_register)0 >> (128 - bits);
        state = substitute_digit(state, bits - 4);
        if (bits == 128) {
            state = substitute_digit(state, bits - 8);
        }
        state ^= (key_register)(round + 1) << (bits == 128 ? 62 : 15);
    }
}

static void encrypt_block(const lr_key *key, const uint8_t *in, uint8_t *out)
{
    uint64_t round_keys[ROUNDS + 1];
    expand_key(key, round_keys);
    uint64_t state = lr_load_word(in) ^ round_keys[0];
    for (size_t round = 1; round <= ROUNDS; round++) {
        uint64_t next = round_keys[round];
        for (size_t box = 0; box < BOXES; box++) {
            uint64_t output = sbox[state >> 4 * box & 15];
            for (size_t bit = 0; bit < 4; bit++) {
                next ^= (output >> bit & 1) << (16 * bit + box);
            }
        }
        state = next;
    }
    lr_store_word(state, out);
}

static uint8_t hex_digit(const uint8_t *bytes, size_t index)
{
    return bytes[index / 2] >> (index % 2 ? 0 : 4) & 15;
}

static void label_digits(lr_matrix texts, size_t subkey, lr_label *labels)
{
    for (size_t row = 0; row < texts.rows; row++) {
        labels[row] = hex_digit(lr_matrix_row(texts, row), subkey);
    }
}

static unsigned sbox_output(size_t subkey, unsigned digit, unsigned guess)
{
    (void)subkey;
    return sbox[digit ^ guess];
}

/* It is the first 64 bits of the key. */
static void first_round_key(const lr_key *key, uint8_t *subkeys)
{
    for (size_t i = 0; i < BOXES; i++) {
        subkeys[i] = hex_digit(key->bytes, i);
    }
}

static const lr_intermediate intermediates[] = {{
    .name = "present-sbox",
    .cipher = &lr_present,
    .subkeys = BOXES,
    .guesses = 16,
    .inputs = 16,
    .value_bits = 4,
    .structure = LR_XOR,
    .read_labels = label_digits,
    .value = sbox_output,
    .split_key = first_round_key,
}};

const lr_cipher lr_present = {
    .name = "PRESENT",
    .block_bytes = BLOCK,
    .key_sizes = {{10, 80}, {16, 128}},
    .key_rule = "a PRESENT key has 10 or 16",
    .shortest_variant = "PRESENT-80",
    .encrypt = encrypt_block,
    .intermediates = intermediates,
    .intermediate_count = LR_COUNT_OF(intermediates),
};
