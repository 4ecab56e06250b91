/* The targets in AES's first and last rounds. */
#include "kernels/aes.h"
#include "base/matrix.h"
#include "base/sizes.h"
#include "targets/cipher.h"

#include <string.h>

static void encrypt_block(const lr_key *key, const uint8_t *in, uint8_t *out)
{
    lr_aes_schedule schedule;
    lr_aes_expand_key(key->bytes, key->size, &schedule);
    lr_aes_encrypt(&schedule, in, out);
}

static unsigned sbox_output(size_t subkey, unsigned plaintext, unsigned guess)
{
    (void)subkey;
    return lr_aes_sbox[plaintext ^ guess];
}

static unsigned key_addition(size_t subkey, unsigned plaintext, unsigned guess)
{
    (void)subkey;
    return plaintext ^ guess;
}

/* The bits that flip where the S-box's output overwrites its input. */
static unsigned sbox_distance(size_t subkey, unsigned plaintext, unsigned guess)
{
    return key_addition(subkey, plaintext, guess) ^ sbox_output(subkey, plaintext, guess);
}

static unsigned sbox_input(size_t subkey, unsigned ciphertext, unsigned guess)
{
    (void)subkey;
    return lr_aes_inverse_sbox[ciphertext ^ guess];
}

/* After ShiftRows, another ciphertext byte replaces the S-box's input in the state register. */
static void label_last_round_distance(lr_matrix texts, size_t subkey, lr_label *labels)
{
    size_t overwriting = lr_aes_shifted_from(subkey);
#pragma GCC unroll 8
    for (size_t row = 0; row < texts.rows; row++) {
        const uint8_t *ciphertext = lr_matrix_row(texts, row);
        labels[row] = lr_distance_label(ciphertext[subkey], ciphertext[overwriting]);
    }
}

static void first_round_key(const lr_key *key, uint8_t *subkeys)
{
    memcpy(subkeys, key->bytes, LR_AES_BLOCK);
}

static void last_round_key(const lr_key *key, uint8_t *subkeys)
{
    lr_aes_schedule schedule;
    lr_aes_expand_key(key->bytes, key->size, &schedule);
    memcpy(subkeys, schedule.round_keys + schedule.rounds * LR_AES_BLOCK, LR_AES_BLOCK);
}

static void key_from_first_round(const uint8_t *subkeys, lr_key *key)
{
    key->size = LR_AES_BLOCK;
    memcpy(key->bytes, subkeys, LR_AES_BLOCK);
}

static void key_from_last_round(const uint8_t *subkeys, lr_key *key)
{
    key_from_first_round(subkeys, key);
    lr_aes128_rewind_key(key->bytes);
}

#define BYTES \
    .cipher = &lr_aes, .subkeys = LR_AES_BLOCK, .guesses = 256, .inputs = 256, .value_bits = 8
#define FIRST_ROUND BYTES, .split_key = first_round_key, .join_key = key_from_first_round
#define LAST_ROUND \
    BYTES, .uses_ciphertexts = true, .split_key = last_round_key, .join_key = key_from_last_round

static const lr_intermediate intermediates[] = {
    {"aes-sbox", FIRST_ROUND, .structure = LR_XOR, .read_labels = lr_label_bytes,
     .value = sbox_output},
    {"aes-last-round", LAST_ROUND, .structure = LR_XOR, .read_labels = lr_label_bytes,
     .value = sbox_input},
    {"aes-last-round-hd", LAST_ROUND, .structure = LR_XOR_DISTANCE,
     .read_labels = label_last_round_distance, .value = sbox_input},
    {"aes-sbox-hd", FIRST_ROUND, .structure = LR_XOR, .read_labels = lr_label_bytes,
     .value = sbox_distance},
    {"aes-add-key", FIRST_ROUND, .structure = LR_XOR, .read_labels = lr_label_bytes,
     .value = key_addition, .is_key_addition = true},
};

const lr_cipher lr_aes = {
    .name = "AES",
    .block_bytes = LR_AES_BLOCK,
    .key_sizes = {{16, 128}, {24, 192}, {32, 256}},
    .key_rule = "an AES key has 16, 24 or 32",
    .shortest_variant = "AES-128",
    .encrypt = encrypt_block,
    .intermediates = intermediates,
    .intermediate_count = LR_COUNT_OF(intermediates),
};
