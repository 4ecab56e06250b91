/* The targets at the two ends of AES. */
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

static unsigned inverse_sbox_distance(size_t subkey, unsigned ciphertext, unsigned guess)
{
    return key_addition(subkey, ciphertext, guess) ^ sbox_input(subkey, ciphertext, guess);
}

/* Where ShiftRows moves byte `index` to: 13 is the inverse of 5, modulo 16. */
static size_t shifted_to(size_t index)
{
    return 13 * index % LR_AES_BLOCK;
}

/* In the device's last round, another byte of its output replaces the S-box's input in the state
 * register. A peeled text is that register with its columns mixed, which `restore` undoes. */
static inline void label_distance(lr_matrix texts, size_t subkey, size_t overwriting,
                                  void (*restore)(uint8_t *), lr_label *labels)
{
#pragma GCC unroll 8
    for (size_t row = 0; row < texts.rows; row++) {
        const uint8_t *text = lr_matrix_row(texts, row), *state = text;
        uint8_t restored[LR_AES_BLOCK];
        if (restore) {
            restore(memcpy(restored, text, sizeof restored));
            state = restored;
        }
        labels[row] = lr_distance_label(text[subkey], state[overwriting]);
    }
}

static void label_encryption(lr_matrix texts, size_t subkey, lr_label *labels)
{
    label_distance(texts, subkey, lr_aes_shifted_from(subkey), NULL, labels);
}

static void label_inner_encryption(lr_matrix texts, size_t subkey, lr_label *labels)
{
    label_distance(texts, subkey, lr_aes_shifted_from(subkey), lr_aes_mix_columns, labels);
}

static void label_decryption(lr_matrix texts, size_t subkey, lr_label *labels)
{
    label_distance(texts, subkey, shifted_to(subkey), NULL, labels);
}

static void label_inner_decryption(lr_matrix texts, size_t subkey, lr_label *labels)
{
    label_distance(texts, subkey, shifted_to(subkey), lr_aes_unmix_columns, labels);
}

/* From the ciphertext, an inner round key is added before the columns are unmixed. So its subkeys
 * are those of the standard's equivalent inverse cipher. */
static void split_key(const lr_cipher_end *end, const lr_key *key, size_t depth, uint8_t *subkeys)
{
    if (!end->is_ciphertext && depth == 0) {
        memcpy(subkeys, key->bytes, LR_AES_BLOCK);
        return;
    }
    lr_aes_schedule schedule;
    lr_aes_expand_key(key->bytes, key->size, &schedule);
    size_t round = end->is_ciphertext ? schedule.rounds - depth : depth;
    memcpy(subkeys, schedule.round_keys + round * LR_AES_BLOCK, LR_AES_BLOCK);
    if (end->is_ciphertext && depth > 0) {
        lr_aes_unmix_columns(subkeys);
    }
}

/* Two rounds give any key, so only one is ever peeled. */
static void peel(const lr_cipher_end *end, const lr_known_rounds *known, uint8_t *texts,
                 size_t count)
{
    for (uint8_t *text = texts; text < texts + count * LR_AES_BLOCK; text += LR_AES_BLOCK) {
        uint8_t state[LR_AES_BLOCK];
        for (size_t i = 0; i < LR_AES_BLOCK; i++) {
            uint8_t sum = text[i] ^ known->subkeys[0][i];
            if (end->is_ciphertext) {
                state[lr_aes_shifted_from(i)] = lr_aes_inverse_sbox[sum];
            } else {
                state[shifted_to(i)] = lr_aes_sbox[sum];
            }
        }
        (end->is_ciphertext ? lr_aes_unmix_columns : lr_aes_mix_columns)(state);
        memcpy(text, state, sizeof state);
    }
}

/* The bits that are open are too many for `rest`. */
static void join_key(const lr_cipher_end *end, const lr_known_rounds *known, uint32_t rest,
                     lr_key *key)
{
    (void)rest;
    uint8_t both[2 * LR_AES_BLOCK];
    memcpy(both, known->subkeys[end->is_ciphertext], LR_AES_BLOCK);
    memcpy(both + LR_AES_BLOCK, known->subkeys[!end->is_ciphertext], LR_AES_BLOCK);
    if (end->is_ciphertext) {
        lr_aes_mix_columns(both);
        lr_aes_rewind_key(memcpy(key->bytes, both + sizeof both - key->size, key->size), key->size);
    } else {
        memcpy(key->bytes, both, key->size);
    }
}

static const lr_cipher_end ends[] = {{false, split_key, peel, join_key, NULL},
                                     {true, split_key, peel, join_key, NULL}};

#define BYTES \
    .cipher = &lr_aes, .subkeys = LR_AES_BLOCK, .guesses = 256, .inputs = 256, .value_bits = 8
#define PLAINTEXT &ends[0], BYTES
#define CIPHERTEXT &ends[1], BYTES
#define XOR .structure = LR_XOR, .read_labels = lr_label_bytes
#define BUS(step) .structure = LR_XOR_DISTANCE, .read_labels = lr_label_bytes, .chain_step = (step)
#define REGISTER(outer, inner) \
    .structure = LR_XOR_DISTANCE, .read_labels = (outer), .read_inner_labels = (inner)

/* clang-format off */
static const lr_intermediate intermediates[] = {
    {{"aes-sbox", "aes-last-round"}, PLAINTEXT, XOR, .value = sbox_output},
    {{"aes-last-round", "aes-sbox"}, CIPHERTEXT, XOR, .value = sbox_input},
    {{"aes-last-round-hd", NULL}, CIPHERTEXT, REGISTER(label_encryption, label_inner_encryption),
     .value = sbox_input},
    {{NULL, "aes-last-round-hd"}, PLAINTEXT, REGISTER(label_decryption, label_inner_decryption),
     .value = sbox_output},
    {{"aes-sbox-hd", NULL}, PLAINTEXT, XOR, .value = sbox_distance},
    {{NULL, "aes-sbox-hd"}, CIPHERTEXT, XOR, .value = inverse_sbox_distance},
    {{"aes-add-key", NULL}, PLAINTEXT, XOR, .value = key_addition, .is_key_addition = true},
    {{NULL, "aes-add-key"}, CIPHERTEXT, XOR, .value = key_addition, .is_key_addition = true},
    {{"aes-bus-hd", NULL}, PLAINTEXT, BUS(1), .value = sbox_output},
    {{NULL, "aes-bus-hd"}, CIPHERTEXT, BUS(1), .value = sbox_input},
    /* The bytes in the order that ShiftRows, or its inverse, leaves them. */
    {{"aes-shifted-bus-hd", NULL}, PLAINTEXT, BUS(5), .value = sbox_output},
    {{NULL, "aes-shifted-bus-hd"}, CIPHERTEXT, BUS(13), .value = sbox_input},
};
/* clang-format on */

const lr_cipher lr_aes = {
    .name = "AES",
    .block_bytes = LR_AES_BLOCK,
    .key_sizes = {{16, 128, {0}}, {24, 192, {64}}, {32, 256, {128}}},
    .key_rule = "an AES key has 16, 24 or 32",
    .shortest_variant = "AES-128",
    .encrypt = encrypt_block,
    .intermediates = intermediates,
    .intermediate_count = LR_COUNT_OF(intermediates),
};
