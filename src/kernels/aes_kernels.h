/* Tries many AES-128 keys on one block. */
#ifndef LR_KERNELS_AES_KERNELS_H
#define LR_KERNELS_AES_KERNELS_H

#include "base/cpu.h"

#include <stddef.h>
#include <stdint.h>

/* 16 bytes in memory order. */
typedef uint32_t lr_aes_block __attribute__((vector_size(16)));

/* A kernel may read and write the keys up to the next multiple of this. */
enum { LR_AES_KEY_GROUP = 32 };

typedef struct {
    lr_aes_block plaintext, ciphertext;
    uint32_t columns[256]; /* MixColumns of a column that holds only sbox[i], in its first row */
} lr_aes_trial;

lr_aes_trial lr_aes_trial_of(const uint8_t plaintext[16], const uint8_t ciphertext[16]);

typedef struct {
    /* The index of the first key that gives the ciphertext; at least `count` if none does. */
    size_t (*find)(const lr_aes_trial *trial, const lr_aes_block *keys, size_t count);
    /* Turns last round keys into master keys. */
    void (*rewind)(lr_aes_block *keys, size_t count);
} lr_aes_kernels;

/* For an instruction set up to lr_aes_isa_in_use(). */
lr_aes_kernels lr_aes_kernels_for(lr_aes_isa isa);

extern const lr_aes_kernels lr_aes_ni_kernels, lr_aes_vaes256_kernels, lr_aes_vaes512_kernels;

enum { LR_AES128_ROUNDS = 10 };

/* For rounds 1 to 10. */
static inline uint32_t lr_aes_round_constant(int round)
{
    return round <= 8 ? 1u << (round - 1) : 0x1bu << (round - 9);
}

#endif
