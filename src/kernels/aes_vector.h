/* The AES kernels for any width of register, with one key in each 128-bit lane.
 *
 * The including file defines the type `vector`; WAYS, how many vectors are in flight to hide the
 * instructions' latency; INTRINSIC(name) and AES(name); BROADCAST(block); EQUAL_WORDS(a, b), which
 * is 0 if no 32-bit word agrees; and SHIFT_UP and SHIFT_DOWN, which move each lane by bytes. */
#ifndef LR_KERNELS_AES_VECTOR_H
#define LR_KERNELS_AES_VECTOR_H

#include "kernels/aes_kernels.h"

#include <string.h>

enum { LANES = sizeof(vector) / sizeof(lr_aes_block), GROUP = WAYS * LANES };
_Static_assert(LR_AES_KEY_GROUP % GROUP == 0, "a group must not pass the end of the keys");

/* SubWord(RotWord(last word)) ^ Rcon, in every word. With four equal columns ShiftRows does
 * nothing, so this is a last round, which is many times as fast as AESKEYGENASSIST. */
static inline vector schedule_term(vector key, int round)
{
    vector rotated = INTRINSIC(shuffle_epi8)(key, INTRINSIC(set1_epi32)(0x0c0f0e0d));
    return AES(aesenclast)(rotated, INTRINSIC(set1_epi32)((int)lr_aes_round_constant(round)));
}

static inline vector next_round_key(vector key, int round)
{
    vector pairs = key ^ SHIFT_UP(key, 4);
    return pairs ^ SHIFT_UP(pairs, 8) ^ schedule_term(key, round);
}

static inline void encrypt_group(vector plaintext, const lr_aes_block *keys, vector state[WAYS])
{
    vector key[WAYS];
    for (size_t way = 0; way < WAYS; way++) {
        memcpy(&key[way], keys + way * LANES, sizeof(vector));
        state[way] = plaintext ^ key[way];
    }
#pragma GCC unroll 10
    for (int round = 1; round <= LR_AES128_ROUNDS; round++) {
        for (size_t way = 0; way < WAYS; way++) {
            key[way] = next_round_key(key[way], round);
            state[way] = round < LR_AES128_ROUNDS ? AES(aesenc)(state[way], key[way])
                                                  : AES(aesenclast)(state[way], key[way]);
        }
    }
}

static size_t find_key(const lr_aes_trial *trial, const lr_aes_block *keys, size_t count)
{
    vector plaintext = BROADCAST((__m128i)trial->plaintext);
    vector ciphertext = BROADCAST((__m128i)trial->ciphertext);
    for (size_t first = 0; first < count; first += GROUP) {
        vector state[WAYS];
        encrypt_group(plaintext, keys + first, state);
        unsigned equal_words = 0;
        for (size_t way = 0; way < WAYS; way++) {
            equal_words |= EQUAL_WORDS(state[way], ciphertext);
        }
        /* One wrong key in 2^30 gets a word right. */
        for (size_t i = 0; equal_words && i < GROUP; i++) {
            const char *block = (const char *)state + i * sizeof(lr_aes_block);
            if (memcmp(block, (const char *)&trial->ciphertext, sizeof(lr_aes_block)) == 0) {
                return first + i;
            }
        }
    }
    return count;
}

static void rewind_keys(lr_aes_block *keys, size_t count)
{
    for (size_t first = 0; first < count; first += GROUP) {
        vector key[WAYS];
        for (size_t way = 0; way < WAYS; way++) {
            memcpy(&key[way], keys + first + way * LANES, sizeof(vector));
        }
#pragma GCC unroll 10
        for (int round = LR_AES128_ROUNDS; round > 0; round--) {
            for (size_t way = 0; way < WAYS; way++) {
                key[way] ^= SHIFT_UP(key[way], 4);
                key[way] ^= SHIFT_DOWN(schedule_term(key[way], round), 12);
            }
        }
        for (size_t way = 0; way < WAYS; way++) {
            memcpy(keys + first + way * LANES, &key[way], sizeof(vector));
        }
    }
}

#endif
