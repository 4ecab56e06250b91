/* AES as FIPS 197 defines it. Not constant-time: it models devices and protects nothing. */
#ifndef LR_KERNELS_AES_H
#define LR_KERNELS_AES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { LR_AES_BLOCK = 16, LR_AES_MAX_ROUNDS = 14 };

extern const uint8_t lr_aes_sbox[256], lr_aes_inverse_sbox[256];

/* The byte that ShiftRows moves to `index`. */
static inline size_t lr_aes_shifted_from(size_t index)
{
    return 5 * index % LR_AES_BLOCK;
}

typedef struct {
    size_t rounds;
    uint8_t round_keys[(LR_AES_MAX_ROUNDS + 1) * LR_AES_BLOCK];
} lr_aes_schedule;

/* False unless `size` is 16, 24 or 32. */
bool lr_aes_expand_key(const uint8_t *key, size_t size, lr_aes_schedule *schedule);

/* Turns the last `size` bytes of a schedule into its master key, which has that size. */
void lr_aes_rewind_key(uint8_t *key, size_t size);

void lr_aes_mix_columns(uint8_t state[LR_AES_BLOCK]);
void lr_aes_unmix_columns(uint8_t state[LR_AES_BLOCK]);

/* `out` may be `in`. */
void lr_aes_encrypt(const lr_aes_schedule *schedule, const uint8_t in[LR_AES_BLOCK],
                    uint8_t out[LR_AES_BLOCK]);

#endif
