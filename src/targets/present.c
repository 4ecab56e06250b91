#include "targets/present.h"

#include "targets/words.h"

typedef unsigned __int128 key_register;

const uint8_t lr_present_sbox[16] = {12, 5, 6, 11, 9, 0, 10, 13, 3, 14, 15, 8, 4, 7, 1, 2};

static key_register substitute_digit(key_register word, unsigned shift)
{
    unsigned digit = word >> shift & 15;
    return word ^ (key_register)(digit ^ lr_present_sbox[digit]) << shift;
}

bool lr_present_expand_key(const uint8_t *key, size_t size, lr_present_schedule *schedule)
{
    if (size != 10 && size != 16) {
        return false;
    }
    unsigned bits = 8 * (unsigned)size;
    key_register state = 0;
    for (size_t i = 0; i < size; i++) {
        state = state << 8 | key[i];
    }
    for (unsigned round = 0; round <= LR_PRESENT_ROUNDS; round++) {
        schedule->round_keys[round] = (uint64_t)(state >> (bits - 64));
        state = (state << 61 | state >> (bits - 61)) & ~(key_register)0 >> (128 - bits);
        state = substitute_digit(state, bits - 4);
        if (bits == 128) {
            state = substitute_digit(state, bits - 8);
        }
        state ^= (key_register)(round + 1) << (bits == 128 ? 62 : 15);
    }
    return true;
}

void lr_present_encrypt(const lr_present_schedule *schedule, const uint8_t in[LR_PRESENT_BLOCK],
                        uint8_t out[LR_PRESENT_BLOCK])
{
    uint64_t state = lr_load_word(in) ^ schedule->round_keys[0];
    for (size_t round = 1; round <= LR_PRESENT_ROUNDS; round++) {
        uint64_t next = schedule->round_keys[round];
        for (size_t box = 0; box < LR_PRESENT_BOXES; box++) {
            uint64_t output = lr_present_sbox[state >> 4 * box & 15];
            for (size_t bit = 0; bit < 4; bit++) {
                next ^= (output >> bit & 1) << (16 * bit + box);
            }
        }
        state = next;
    }
    lr_store_word(state, out);
}
