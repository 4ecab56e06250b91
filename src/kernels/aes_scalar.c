/* The portable kernels, on little-endian columns, and the choice between all of them. */
#include "kernels/aes_kernels.h"

#include "kernels/aes.h"

#include <stdbool.h>
#include <string.h>

lr_aes_trial lr_aes_trial_of(const uint8_t plaintext[16], const uint8_t ciphertext[16])
{
    lr_aes_trial trial = {0};
    memcpy(&trial.plaintext, plaintext, sizeof trial.plaintext);
    memcpy(&trial.ciphertext, ciphertext, sizeof trial.ciphertext);
    for (size_t i = 0; i < 256; i++) {
        uint32_t once = lr_aes_sbox[i], twice = once << 1 ^ (once >> 7) * 0x11b;
        trial.columns[i] = twice | once << 8 | once << 16 | (twice ^ once) << 24;
    }
    return trial;
}

static inline uint32_t rotate_left(uint32_t word, unsigned bits)
{
    return word << bits | word >> (-bits & 31);
}

/* What the last word of one round key adds to the first word of the next. */
static inline uint32_t schedule_term(uint32_t last_word, int round)
{
    uint32_t term = lr_aes_round_constant(round);
    for (unsigned shift = 0; shift < 32; shift += 8) {
        term ^= (uint32_t)lr_aes_sbox[rotate_left(last_word, 24) >> shift & 0xff] << shift;
    }
    return term;
}

static inline uint32_t next_column(const lr_aes_trial *trial, const uint32_t state[4],
                                   unsigned column, bool mixed)
{
    uint32_t sum = 0;
    for (unsigned row = 0; row < 4; row++) {
        uint8_t byte = (uint8_t)(state[(column + row) % 4] >> 8 * row);
        sum ^= rotate_left(mixed ? trial->columns[byte] : lr_aes_sbox[byte], 8 * row);
    }
    return sum;
}

static bool is_the_key(const lr_aes_trial *trial, lr_aes_block master)
{
    uint32_t key[4], state[4], next[4];
    for (unsigned c = 0; c < 4; c++) {
        key[c] = master[c];
        state[c] = master[c] ^ trial->plaintext[c];
    }
#pragma GCC unroll 10
    for (int round = 1; round <= LR_AES128_ROUNDS; round++) {
        uint32_t word = schedule_term(key[3], round);
#pragma GCC unroll 4
        for (unsigned c = 0; c < 4; c++) {
            key[c] = word ^= key[c];
            next[c] = word ^ next_column(trial, state, c, round < LR_AES128_ROUNDS);
        }
        memcpy(state, next, sizeof state);
    }
    return state[0] == trial->ciphertext[0] && state[1] == trial->ciphertext[1] &&
           state[2] == trial->ciphertext[2] && state[3] == trial->ciphertext[3];
}

static size_t find_key(const lr_aes_trial *trial, const lr_aes_block *keys, size_t count)
{
    size_t index = 0;
    while (index < count && !is_the_key(trial, keys[index])) {
        index++;
    }
    return index;
}

static void rewind_keys(lr_aes_block *keys, size_t count)
{
    for (int round = LR_AES128_ROUNDS; round > 0; round--) {
        for (size_t i = 0; i < count; i++) {
            lr_aes_block key = keys[i];
            uint32_t term = schedule_term(key[3] ^ key[2], round);
            keys[i] = key ^ (lr_aes_block) { term, key[0], key[1], key[2] };
        }
    }
}

lr_aes_kernels lr_aes_kernels_for(lr_aes_isa isa)
{
    switch (isa) {
#ifdef __x86_64__
    case LR_AES_VAES512: return lr_aes_vaes512_kernels;
    case LR_AES_VAES256: return lr_aes_vaes256_kernels;
    case LR_AES_NI: return lr_aes_ni_kernels;
#endif
    default: return (lr_aes_kernels){find_key, rewind_keys};
    }
}
