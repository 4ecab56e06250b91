#include "targets/des.h"

#include "targets/words.h"

const uint8_t lr_des_initial_permutation[64] = {
    58, 50, 42, 34, 26, 18, 10, 2,  60, 52, 44, 36, 28, 20, 12, 4,  62, 54, 46, 38, 30, 22,
    14, 6,  64, 56, 48, 40, 32, 24, 16, 8,  57, 49, 41, 33, 25, 17, 9,  1,  59, 51, 43, 35,
    27, 19, 11, 3,  61, 53, 45, 37, 29, 21, 13, 5,  63, 55, 47, 39, 31, 23, 15, 7,
};

const uint8_t lr_des_round_permutation[32] = {
    16, 7, 20, 21, 29, 12, 28, 17, 1,  15, 23, 26, 5,  18, 31, 10,
    2,  8, 24, 14, 32, 27, 3,  9,  19, 13, 30, 6,  22, 11, 4,  25,
};

static const uint8_t permuted_choice_1[56] = {
    57, 49, 41, 33, 25, 17, 9,  1,  58, 50, 42, 34, 26, 18, 10, 2,  59, 51, 43,
    35, 27, 19, 11, 3,  60, 52, 44, 36, 63, 55, 47, 39, 31, 23, 15, 7,  62, 54,
    46, 38, 30, 22, 14, 6,  61, 53, 45, 37, 29, 21, 13, 5,  28, 20, 12, 4,
};

static const uint8_t permuted_choice_2[LR_DES_BOXES][6] = {
    {14, 17, 11, 24, 1, 5},   {3, 28, 15, 6, 21, 10},   {23, 19, 12, 4, 26, 8},
    {16, 7, 27, 20, 13, 2},   {41, 52, 31, 37, 47, 55}, {30, 40, 51, 45, 33, 48},
    {44, 49, 39, 56, 34, 53}, {46, 42, 50, 36, 29, 32},
};

static const uint8_t key_rotations[LR_DES_ROUNDS] = {1, 1, 2, 2, 2, 2, 2, 2,
                                                     1, 2, 2, 2, 2, 2, 2, 1};

/* The four rows of each box, a hex digit for each column. */
static const uint64_t sbox_rows[LR_DES_BOXES][4] = {
    {0xe4d12fb83a6c5907, 0x0f74e2d1a6cb9538, 0x41e8d62bfc973a50, 0xfc8249175b3ea06d},
    {0xf18e6b34972dc05a, 0x3d47f28ec01a69b5, 0x0e7ba4d158c6932f, 0xd8a13f42b67c05e9},
    {0xa09e63f51dc7b428, 0xd709346a285ecbf1, 0xd6498f30b12c5ae7, 0x1ad069874fe3b52c},
    {0x7de3069a1285bc4f, 0xd8b56f03472c1ae9, 0xa690cb7df13e5284, 0x3f06a1d8945bc72e},
    {0x2c417ab6853fd0e9, 0xeb2c47d150fa3986, 0x421bad78f9c5630e, 0xb8c71e2d6f09a453},
    {0xc1af92680d34e75b, 0xaf427c9561de0b38, 0x9ef528c3704a1db6, 0x432c95fabe17608d},
    {0x4b2ef08d3c975a61, 0xd0b7491ae35c2f86, 0x14bdc37eaf680592, 0x6bd814a7950fe23c},
    {0xd2846fb1a93e50c7, 0x1fd8a374c56b0e92, 0x7b419ce206adf358, 0x21e74a8dfc90356b},
};

unsigned lr_des_sbox(size_t box, unsigned input)
{
    unsigned row = (input >> 4 & 2) | (input & 1), column = input >> 1 & 15;
    return sbox_rows[box][row] >> (60 - 4 * column) & 15;
}

static uint64_t permute(uint64_t word, unsigned width, const uint8_t *sources, size_t count)
{
    uint64_t result = 0;
    for (size_t i = 0; i < count; i++) {
        result = result << 1 | (word >> (width - sources[i]) & 1);
    }
    return result;
}

static uint64_t rotate_half(uint64_t half, unsigned places)
{
    return (half << places | half >> (28 - places)) & 0xfffffff;
}

bool lr_des_expand_key(const uint8_t *key, size_t size, lr_des_schedule *schedule)
{
    if (size != LR_DES_BLOCK) {
        return false;
    }
    uint64_t halves = permute(lr_load_word(key), 64, permuted_choice_1, 56);
    for (size_t round = 0; round < LR_DES_ROUNDS; round++) {
        halves = rotate_half(halves >> 28, key_rotations[round]) << 28 |
                 rotate_half(halves & 0xfffffff, key_rotations[round]);
        for (size_t box = 0; box < LR_DES_BOXES; box++) {
            schedule->round_keys[round][box] =
                (uint8_t)permute(halves, 56, permuted_choice_2[box], 6);
        }
    }
    return true;
}

static uint64_t round_function(uint64_t right, const uint8_t round_key[LR_DES_BOXES])
{
    uint64_t outputs = 0;
    for (size_t box = 0; box < LR_DES_BOXES; box++) {
        unsigned input = 0;
        for (size_t bit = 0; bit < 6; bit++) {
            input = input << 1 | (right >> (32 - lr_des_expansion(box, bit)) & 1);
        }
        outputs = outputs << 4 | lr_des_sbox(box, input ^ round_key[box]);
    }
    return permute(outputs, 32, lr_des_round_permutation, 32);
}

void lr_des_encrypt(const lr_des_schedule *schedule, const uint8_t in[LR_DES_BLOCK],
                    uint8_t out[LR_DES_BLOCK])
{
    uint64_t state = permute(lr_load_word(in), 64, lr_des_initial_permutation, 64);
    for (size_t round = 0; round < LR_DES_ROUNDS; round++) {
        state = state << 32 |
                (state >> 32 ^ round_function((uint32_t)state, schedule->round_keys[round]));
    }
    state = state << 32 | state >> 32;
    uint64_t unpermuted = 0;
    for (size_t i = 0; i < 64; i++) {
        unpermuted |= (state >> (63 - i) & 1) << (64 - lr_des_initial_permutation[i]);
    }
    lr_store_word(unpermuted, out);
}
