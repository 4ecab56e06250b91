#include "base/error.h"
#include "base/matrix.h"
#include "targets/des.h"
#include "targets/step.h"
#include "targets/words.h"

#include <string.h>

/* How far to shift a text right for bit `number` (1 to 64) after the initial permutation. */
static unsigned shift_for(unsigned number)
{
    return 64 - lr_des_initial_permutation[number - 1];
}

static inline uint8_t gather_bits(uint64_t word, const unsigned *shifts, size_t count)
{
    unsigned gathered = 0;
#pragma GCC unroll 6
    for (size_t bit = 0; bit < count; bit++) {
        gathered = 2 * gathered + (word >> shifts[bit] & 1);
    }
    return (uint8_t)gathered;
}

static void expanded_right_half(lr_matrix texts, size_t box, uint8_t *parts)
{
    unsigned shifts[6];
    for (size_t bit = 0; bit < 6; bit++) {
        shifts[bit] = shift_for(32 + lr_des_expansion(box, bit));
    }
    for (size_t row = 0; row < texts.rows; row++) {
        parts[row] = gather_bits(lr_load_word(lr_matrix_row(texts, row)), shifts, 6);
    }
}

/* The right register goes from R to L xor P(S), so it flips by P(S xor P^-1(L xor R)). */
static void difference_of_halves(lr_matrix texts, size_t box, uint8_t *masks)
{
    unsigned shifts[4] = {0};
    for (unsigned place = 0; place < 32; place++) {
        size_t output = lr_des_round_permutation[place] - 1U;
        if (output / 4 == box) {
            shifts[output % 4] = shift_for(place + 1);
        }
    }
    for (size_t row = 0; row < texts.rows; row++) {
        uint64_t text = lr_load_word(lr_matrix_row(texts, row));
        /* In the text, each bit of R stands just above the same bit of L. */
        masks[row] = gather_bits(text ^ text >> 1, shifts, 4);
    }
}

static lr_status first_round_key(const lr_key *key, uint8_t *subkeys, unsigned *key_bits,
                                 lr_error *error)
{
    lr_des_schedule schedule;
    if (!lr_des_expand_key(key->bytes, key->size, &schedule)) {
        return LR_FAIL(error, LR_BAD_INPUT,
                       "the key has %zu bytes, but a DES key has 8, with its parity bits (of "
                       "Triple DES, give the first key)",
                       key->size);
    }
    memcpy(subkeys, schedule.round_keys[0], LR_DES_BOXES);
    *key_bits = 56;
    return LR_OK;
}

#define DES_STEP                                                                            \
    .subkeys = LR_DES_BOXES, .subkey_bits = 6, .value_bits = 4, .text_bytes = LR_DES_BLOCK, \
    .boxes_differ = true, .text_parts = expanded_right_half, .value = lr_des_sbox,          \
    .split_key = first_round_key, .shortest_key_bits = 56

const lr_step lr_des_first_round = {.name = "des-sbox", DES_STEP};

const lr_step lr_des_first_round_distance = {
    .name = "des-round-hd",
    DES_STEP,
    .masks = difference_of_halves,
};
