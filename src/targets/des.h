/* DES as FIPS 46-3 defines it. Not constant-time: it models devices and protects nothing. */
#ifndef LR_TARGETS_DES_H
#define LR_TARGETS_DES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { LR_DES_BLOCK = 8, LR_DES_ROUNDS = 16, LR_DES_BOXES = 8 };

/* The standard's IP and P: where each bit comes from, with the highest bit numbered 1. */
extern const uint8_t lr_des_initial_permutation[64], lr_des_round_permutation[32];

/* The standard's E: the bit of the right half that is input `bit` (0 is highest) of an S-box. */
static inline unsigned lr_des_expansion(size_t box, size_t bit)
{
    return (unsigned)(4 * box + bit + 31) % 32 + 1;
}

/* Box 0 is the standard's S1. */
unsigned lr_des_sbox(size_t box, unsigned input);

typedef struct {
    uint8_t round_keys[LR_DES_ROUNDS][LR_DES_BOXES]; /* six bits each */
} lr_des_schedule;

/* False unless `size` is 8. Parity bits are ignored. */
bool lr_des_expand_key(const uint8_t *key, size_t size, lr_des_schedule *schedule);

/* `out` may be `in`. */
void lr_des_encrypt(const lr_des_schedule *schedule, const uint8_t in[LR_DES_BLOCK],
                    uint8_t out[LR_DES_BLOCK]);

#endif
