/* PRESENT, from Bogdanov et al., "PRESENT: An Ultra-Lightweight Block Cipher", and the targets at
 * its two ends. Keys and blocks have their highest byte first. */
#include "base/matrix.h"
#include "base/sizes.h"
#include "targets/cipher.h"
#include "targets/words.h"

enum { BLOCK = 8, ROUNDS = 31, BOXES = 16 };

typedef unsigned __int128 key_register;

static const uint8_t sbox[16] = {12, 5, 6, 11, 9, 0, 10, 13, 3, 14, 15, 8, 4, 7, 1, 2};

static const uint8_t inverse_sbox[16] = {5, 14, 15, 8, 12, 1, 2, 13, 11, 4, 6, 3, 0, 7, 9, 10};

static key_register substitute_key(key_register word, unsigned bits, const uint8_t *box)
{
    for (unsigned shift = bits - 4; shift >= (bits == 128 ? 120 : 76); shift -= 4) {
        unsigned digit = word >> shift & 15;
        word ^= (key_register)(digit ^ box[digit]) << shift;
    }
    return word;
}

static key_register rotate(key_register word, unsigned bits, unsigned places)
{
    return (word << places | word >> (bits - places)) & ~(key_register)0 >> (128 - bits);
}

static key_register counter(unsigned bits, size_t round)
{
    return (key_register)(round + 1) << (bits == 128 ? 62 : 15);
}

/* From the key register of `round`, whose highest 64 bits are the round key, to the next. */
static key_register step_key(key_register word, unsigned bits, size_t round)
{
    return substitute_key(rotate(word, bits, 61), bits, sbox) ^ counter(bits, round);
}

static key_register unstep_key(key_register word, unsigned bits, size_t round)
{
    return rotate(substitute_key(word ^ counter(bits, round), bits, inverse_sbox), bits, bits - 61);
}

static unsigned bits_of(const lr_key *key)
{
    return key->size == 16 ? 128 : 80;
}

static void expand_key(const lr_key *key, uint64_t round_keys[ROUNDS + 1])
{
    unsigned bits = bits_of(key);
    key_register state = 0;
    for (size_t i = 0; i < key->size; i++) {
        state = state << 8 | key->bytes[i];
    }
    for (size_t round = 0; round <= ROUNDS; round++) {
        round_keys[round] = (uint64_t)(state >> (bits - 64));
        state = step_key(state, bits, round);
    }
}

static uint64_t substitute(uint64_t word, const uint8_t *box)
{
    uint64_t result = 0;
    for (unsigned shift = 0; shift < 64; shift += 4) {
        result |= (uint64_t)box[word >> shift & 15] << shift;
    }
    return result;
}

/* Bit b of digit d goes to 16 b + d. The product puts a copy of the digit at 0, 15, 30 and 45. */
static uint64_t permute(uint64_t word)
{
    uint64_t result = 0;
    for (unsigned digit = 0; digit < BOXES; digit++) {
        result |= ((word >> 4 * digit & 15) * 0x200040008001 & 0x1000100010001) << digit;
    }
    return result;
}

/* The permutation has order 3. */
static uint64_t unpermute(uint64_t word)
{
    return permute(permute(word));
}

static void encrypt_block(const lr_key *key, const uint8_t *in, uint8_t *out)
{
    uint64_t round_keys[ROUNDS + 1];
    expand_key(key, round_keys);
    uint64_t state = lr_load_word(in) ^ round_keys[0];
    for (size_t round = 1; round <= ROUNDS; round++) {
        state = permute(substitute(state, sbox)) ^ round_keys[round];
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

/* The digit of the ciphertext with its bit permutation undone. */
static void label_unpermuted_digits(lr_matrix texts, size_t subkey, lr_label *labels)
{
    for (size_t row = 0; row < texts.rows; row++) {
        uint64_t bits = lr_load_word(lr_matrix_row(texts, row)) >> (BOXES - 1 - subkey);
        labels[row] = (bits & 1) | (bits >> 15 & 2) | (bits >> 30 & 4) | (bits >> 45 & 8);
    }
}

static unsigned sbox_input(size_t subkey, unsigned digit, unsigned guess)
{
    (void)subkey;
    return inverse_sbox[digit ^ guess];
}

/* From the ciphertext, the subkeys are the digits of the unpermuted round key. */
static void split_key(const lr_cipher_end *end, const lr_key *key, size_t depth, uint8_t *subkeys)
{
    uint64_t round_keys[ROUNDS + 1];
    expand_key(key, round_keys);
    uint64_t word = end->is_ciphertext ? unpermute(round_keys[ROUNDS - depth]) : round_keys[depth];
    for (size_t i = 0; i < BOXES; i++) {
        subkeys[i] = word >> (60 - 4 * i) & 15;
    }
}

static uint64_t round_key(const lr_cipher_end *end, const uint8_t *subkeys)
{
    uint64_t word = 0;
    for (size_t i = 0; i < BOXES; i++) {
        word = word << 4 | subkeys[i];
    }
    return end->is_ciphertext ? permute(word) : word;
}

static void peel(const lr_cipher_end *end, const lr_known_rounds *known, uint8_t *texts,
                 size_t count)
{
    for (size_t depth = 0; depth < known->count; depth++) {
        uint64_t added = round_key(end, known->subkeys[depth]);
        for (uint8_t *text = texts; text < texts + count * BLOCK; text += BLOCK) {
            uint64_t sum = lr_load_word(text) ^ added;
            lr_store_word(end->is_ciphertext ? substitute(unpermute(sum), inverse_sbox)
                                             : permute(substitute(sum, sbox)),
                          text);
        }
    }
}

/* A round key is the top of its register, and the next register holds the bits below it, but for
 * the lowest 3 of 128. So the known registers are filled in from the latest to the earliest. */
static void join_key(const lr_cipher_end *end, const lr_known_rounds *known, uint32_t rest,
                     lr_key *key)
{
    unsigned bits = bits_of(key), low = bits - 64;
    size_t earliest = end->is_ciphertext ? ROUNDS + 1 - known->count : 0;
    size_t latest = earliest + known->count - 1;
    key_register state = bits == 128 ? (key_register)rest << 61 : rest;
    for (size_t round = latest + 1; round-- > 0;) {
        state = round < latest ? unstep_key(state, bits, round) : state;
        if (round >= earliest) {
            const uint8_t *subkeys = known->subkeys[end->is_ciphertext ? ROUNDS - round : round];
            state &= ((key_register)1 << low) - 1;
            state |= (key_register)round_key(end, subkeys) << low;
        }
    }
    for (size_t i = key->size; i-- > 0; state >>= 8) {
        key->bytes[i] = (uint8_t)state;
    }
}

static const lr_cipher_end ends[] = {{false, split_key, peel, join_key, NULL},
                                     {true, split_key, peel, join_key, NULL}};

#define DIGITS                                                                             \
    .cipher = &lr_present, .subkeys = BOXES, .guesses = 16, .inputs = 16, .value_bits = 4, \
    .structure = LR_XOR

/* clang-format off */
static const lr_intermediate intermediates[] = {
    {{"present-sbox", "present-last-round"}, &ends[0], DIGITS, .read_labels = label_digits,
     .value = sbox_output},
    {{"present-last-round", "present-sbox"}, &ends[1], DIGITS,
     .read_labels = label_unpermuted_digits, .value = sbox_input},
};
/* clang-format on */

const lr_cipher lr_present = {
    .name = "PRESENT",
    .block_bytes = BLOCK,
    .key_sizes = {{10, 80, {16}}, {16, 128, {64, 3}}},
    .key_rule = "a PRESENT key has 10 or 16",
    .shortest_variant = "PRESENT-80",
    .encrypt = encrypt_block,
    .intermediates = intermediates,
    .intermediate_count = LR_COUNT_OF(intermediates),
};
