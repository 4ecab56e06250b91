/* PRESENT, from Bogdanov et al., "PRESENT: An Ultra-Lightweight Block Cipher". Keys and blocks have
 * their highest byte first. Not constant-time: it models devices and protects nothing. */
#ifndef LR_TARGETS_PRESENT_H
#define LR_TARGETS_PRESENT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { LR_PRESENT_BLOCK = 8, LR_PRESENT_ROUNDS = 31, LR_PRESENT_BOXES = 16 };

extern const uint8_t lr_present_sbox[16];

typedef struct {
    uint64_t round_keys[LR_PRESENT_ROUNDS + 1];
} lr_present_schedule;

/* False unless `size` is 10 or 16. */
bool lr_present_expand_key(const uint8_t *key, size_t size, lr_present_schedule *schedule);

/* `out` may be `in`. */
void lr_present_encrypt(const lr_present_schedule *schedule, const uint8_t in[LR_PRESENT_BLOCK],
                        uint8_t out[LR_PRESENT_BLOCK]);

#endif
