/* DES and Triple DES as FIPS 46-3 defines them, and the targets at their two ends. */
#include "base/matrix.h"
#include "base/sizes.h"
#include "targets/cipher.h"
#include "targets/words.h"

enum { BLOCK = 8, ROUNDS = 16, BOXES = 8 };

/* The standard's IP and P: where each bit comes from, with the highest bit numbered 1. */
static const uint8_t initial_permutation[64] = {
    58, 50, 42, 34, 26, 18, 10, 2,  60, 52, 44, 36, 28, 20, 12, 4,  62, 54, 46, 38, 30, 22,
    14, 6,  64, 56, 48, 40, 32, 24, 16, 8,  57, 49, 41, 33, 25, 17, 9,  1,  59, 51, 43, 35,
    27, 19, 11, 3,  61, 53, 45, 37, 29, 21, 13, 5,  63, 55, 47, 39, 31, 23, 15, 7,
};

static const uint8_t round_permutation[32] = {
    16, 7, 20, 21, 29, 12, 28, 17, 1,  15, 23, 26, 5,  18, 31, 10,
    2,  8, 24, 14, 32, 27, 3,  9,  19, 13, 30, 6,  22, 11, 4,  25,
};

static const uint8_t permuted_choice_1[56] = {
    57, 49, 41, 33, 25, 17, 9,  1,  58, 50, 42, 34, 26, 18, 10, 2,  59, 51, 43,
    35, 27, 19, 11, 3,  60, 52, 44, 36, 63, 55, 47, 39, 31, 23, 15, 7,  62, 54,
    46, 38, 30, 22, 14, 6,  61, 53, 45, 37, 29, 21, 13, 5,  28, 20, 12, 4,
};

static const uint8_t permuted_choice_2[BOXES][6] = {
    {14, 17, 11, 24, 1, 5},   {3, 28, 15, 6, 21, 10},   {23, 19, 12, 4, 26, 8},
    {16, 7, 27, 20, 13, 2},   {41, 52, 31, 37, 47, 55}, {30, 40, 51, 45, 33, 48},
    {44, 49, 39, 56, 34, 53}, {46, 42, 50, 36, 29, 32},
};

static const uint8_t key_rotations[ROUNDS] = {1, 1, 2, 2, 2, 2, 2, 2, 1, 2, 2, 2, 2, 2, 2, 1};

/* The four rows of each box, a hex digit for each column. */
static const uint64_t sbox_rows[BOXES][4] = {
    {0xe4d12fb83a6c5907, 0x0f74e2d1a6cb9538, 0x41e8d62bfc973a50, 0xfc8249175b3ea06d},
    {0xf18e6b34972dc05a, 0x3d47f28ec01a69b5, 0x0e7ba4d158c6932f, 0xd8a13f42b67c05e9},
    {0xa09e63f51dc7b428, 0xd709346a285ecbf1, 0xd6498f30b12c5ae7, 0x1ad069874fe3b52c},
    {0x7de3069a1285bc4f, 0xd8b56f03472c1ae9, 0xa690cb7df13e5284, 0x3f06a1d8945bc72e},
    {0x2c417ab6853fd0e9, 0xeb2c47d150fa3986, 0x421bad78f9c5630e, 0xb8c71e2d6f09a453},
    {0xc1af92680d34e75b, 0xaf427c9561de0b38, 0x9ef528c3704a1db6, 0x432c95fabe17608d},
    {0x4b2ef08d3c975a61, 0xd0b7491ae35c2f86, 0x14bdc37eaf680592, 0x6bd814a7950fe23c},
    {0xd2846fb1a93e50c7, 0x1fd8a374c56b0e92, 0x7b419ce206adf358, 0x21e74a8dfc90356b},
};

/* The standard's E: the bit of the right half that is input `bit` (0 is highest) of an S-box. */
static unsigned expansion(size_t box, size_t bit)
{
    return (unsigned)(4 * box + bit + 31) % 32 + 1;
}

/* Box 0 is the standard's S1. */
static unsigned sbox(size_t box, unsigned input)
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

static uint64_t unpermute(uint64_t word, unsigned width, const uint8_t *sources, size_t count)
{
    uint64_t result = 0;
    for (size_t i = 0; i < count; i++) {
        result |= (word >> (count - 1 - i) & 1) << (width - sources[i]);
    }
    return result;
}

/* One of Triple DES's three passes, as it is met from one end. Single DES is the first. */
typedef struct {
    size_t key_offset;
    bool backwards; /* it takes the round keys in falling order */
} pass;

static size_t pass_count(size_t key_bytes)
{
    return key_bytes == BLOCK ? 1 : 3;
}

static pass pass_at(bool from_ciphertext, size_t key_bytes, size_t index)
{
    size_t place = from_ciphertext ? pass_count(key_bytes) - 1 - index : index;
    return (pass){place * BLOCK % key_bytes, (place == 1) != from_ciphertext};
}

/* For each bit of the subkeys of a pass's round: its place in PC-1 of the key, from 1. */
static void find_key_bits(bool backwards, size_t round, uint8_t places[BOXES][6])
{
    unsigned rotation = 0;
    for (size_t i = 0; i <= (backwards ? ROUNDS - 1 - round : round); i++) {
        rotation += key_rotations[i];
    }
    for (size_t box = 0; box < BOXES; box++) {
        for (size_t bit = 0; bit < 6; bit++) {
            unsigned place = permuted_choice_2[box][bit] - 1U;
            places[box][bit] = (uint8_t)(place / 28 * 28 + (place + rotation) % 28 + 1);
        }
    }
}

/* Six bits for each S-box, from PC-1 of the key. */
static void round_key(uint64_t halves, bool backwards, size_t round, uint8_t subkeys[BOXES])
{
    uint8_t places[BOXES][6];
    find_key_bits(backwards, round, places);
    for (size_t box = 0; box < BOXES; box++) {
        subkeys[box] = (uint8_t)permute(halves, 56, places[box], 6);
    }
}

/* The key's parity bits are ignored. */
static uint64_t halves_of(const lr_key *key, pass own)
{
    return permute(lr_load_word(key->bytes + own.key_offset), 64, permuted_choice_1, 56);
}

static uint64_t round_function(uint64_t right, const uint8_t subkeys[BOXES])
{
    uint64_t outputs = 0;
    for (size_t box = 0; box < BOXES; box++) {
        unsigned input = 0;
        for (size_t bit = 0; bit < 6; bit++) {
            input = input << 1 | (right >> (32 - expansion(box, bit)) & 1);
        }
        outputs = outputs << 4 | sbox(box, input ^ subkeys[box]);
    }
    return permute(outputs, 32, round_permutation, 32);
}

typedef struct {
    size_t count;
    uint8_t subkeys[3 * ROUNDS][BOXES];
} schedule;

static void add_pass(uint64_t halves, bool backwards, schedule *rounds)
{
    for (size_t round = 0; round < ROUNDS; round++) {
        round_key(halves, backwards, round, rounds->subkeys[rounds->count++]);
    }
}

/* The last round of a pass leaves the halves unswapped. */
static void run_rounds(const schedule *rounds, const uint8_t *in, uint8_t *out)
{
    uint64_t state = permute(lr_load_word(in), 64, initial_permutation, 64);
    for (size_t round = 0; round < rounds->count; round++) {
        state ^= round_function((uint32_t)state, rounds->subkeys[round]) << 32;
        state = (round + 1) % ROUNDS ? state << 32 | state >> 32 : state;
    }
    lr_store_word(unpermute(state, 64, initial_permutation, 64), out);
}

static void encrypt_block(const lr_key *key, const uint8_t *in, uint8_t *out)
{
    schedule rounds = {0};
    for (size_t index = 0; index < pass_count(key->size); index++) {
        pass own = pass_at(false, key->size, index);
        add_pass(halves_of(key, own), own.backwards, &rounds);
    }
    run_rounds(&rounds, in, out);
}

/* The right shift of a text that gives bit `number` (1 to 64) of its initial permutation. */
static unsigned shift_for(unsigned number)
{
    return 64 - initial_permutation[number - 1];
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

/* The input is the six bits of the expanded right half that enter the S-box. */
static void label_sbox_inputs(lr_matrix texts, size_t box, lr_label *labels)
{
    unsigned shifts[6];
    for (size_t bit = 0; bit < 6; bit++) {
        shifts[bit] = shift_for(32 + expansion(box, bit));
    }
    for (size_t row = 0; row < texts.rows; row++) {
        labels[row] = gather_bits(lr_load_word(lr_matrix_row(texts, row)), shifts, 6);
    }
}

/* The right register goes from R to L xor P(S), so it flips by P(S xor P^-1(L xor R)). */
static void label_round_distance(lr_matrix texts, size_t box, lr_label *labels)
{
    unsigned shifts[4] = {0};
    for (unsigned place = 0; place < 32; place++) {
        size_t output = round_permutation[place] - 1U;
        if (output / 4 == box) {
            shifts[output % 4] = shift_for(place + 1);
        }
    }
    label_sbox_inputs(texts, box, labels);
    for (size_t row = 0; row < texts.rows; row++) {
        uint64_t text = lr_load_word(lr_matrix_row(texts, row));
        /* In the text, each bit of R stands just above the same bit of L. */
        labels[row] =
            lr_distance_label((uint8_t)labels[row], gather_bits(text ^ text >> 1, shifts, 4));
    }
}

static unsigned sbox_output(size_t box, unsigned input, unsigned guess)
{
    return sbox(box, input ^ guess);
}

/* The first two rounds of a pass hold all its key, so depths 2 and 3 are in the second pass. */
static void split_key(const lr_cipher_end *end, const lr_key *key, size_t depth, uint8_t *subkeys)
{
    pass own = pass_at(end->is_ciphertext, key->size, depth / 2);
    round_key(halves_of(key, own), own.backwards, depth % 2, subkeys);
}

/* PC-1 of the key of a pass, of which at least one round is known. */
static uint64_t join_halves(const lr_known_rounds *known, size_t index, bool backwards,
                            uint32_t rest)
{
    uint64_t halves = 0, settled = 0;
    for (size_t depth = 2 * index; depth < lr_min(2 * index + 2, known->count); depth++) {
        uint8_t places[BOXES][6];
        find_key_bits(backwards, depth % 2, places);
        for (size_t box = 0; box < BOXES; box++) {
            halves |= unpermute(known->subkeys[depth][box], 56, places[box], 6);
            settled |= unpermute(63, 56, places[box], 6);
        }
    }
    for (unsigned bit = 0; bit < 56; bit++) {
        if (!(settled >> bit & 1)) {
            halves |= (uint64_t)(rest & 1) << bit;
            rest >>= 1;
        }
    }
    return halves;
}

static schedule known_schedule(const lr_cipher_end *end, const lr_known_rounds *known)
{
    schedule rounds = {0};
    for (size_t index = 0; index < known->count / 2; index++) {
        bool backwards = pass_at(end->is_ciphertext, 3 * (size_t)BLOCK, index).backwards;
        add_pass(join_halves(known, index, backwards, 0), backwards, &rounds);
    }
    if (known->count % 2) {
        memcpy(rounds.subkeys[rounds.count++], known->subkeys[known->count - 1], BOXES);
    }
    return rounds;
}

/* The halves are not swapped between two passes, so one feeds a round of each. */
static bool find_echo(const lr_cipher_end *end, const lr_known_rounds *known, uint8_t *subkeys)
{
    schedule rounds = known_schedule(end, known);
    memcpy(subkeys, rounds.subkeys[rounds.count - 1], BOXES);
    return rounds.count % ROUNDS == 0;
}

static void peel(const lr_cipher_end *end, const lr_known_rounds *known, uint8_t *texts,
                 size_t count)
{
    schedule rounds = known_schedule(end, known);
    for (size_t i = 0; i < count; i++) {
        run_rounds(&rounds, texts + i * BLOCK, texts + i * BLOCK);
    }
}

/* Each byte gets odd parity, as the standard has it. */
static void join_key(const lr_cipher_end *end, const lr_known_rounds *known, uint32_t rest,
                     lr_key *key)
{
    for (size_t index = 0; index < key->size / BLOCK; index++) {
        pass own = pass_at(end->is_ciphertext, key->size, index);
        uint64_t halves = join_halves(known, index, own.backwards, rest);
        lr_store_word(unpermute(halves, 64, permuted_choice_1, 56), key->bytes + own.key_offset);
    }
    for (size_t i = 0; i < key->size; i++) {
        key->bytes[i] |= !__builtin_parity(key->bytes[i]);
    }
}

static const lr_cipher_end ends[] = {{false, split_key, peel, join_key, find_echo},
                                     {true, split_key, peel, join_key, find_echo}};

/* Decryption is the same network with the round keys reversed, so both ends are read alike. */
#define BOX                                                                            \
    .cipher = &lr_des, .subkeys = BOXES, .guesses = 64, .inputs = 64, .value_bits = 4, \
    .value = sbox_output, .differs_by_subkey = true
#define OUTPUT BOX, .structure = LR_XOR, .read_labels = label_sbox_inputs
#define REGISTER BOX, .structure = LR_XOR_DISTANCE, .read_labels = label_round_distance

static const lr_intermediate intermediates[] = {
    {{"des-sbox", "des-last-round"}, &ends[0], OUTPUT},
    {{"des-round-hd", "des-last-round-hd"}, &ends[0], REGISTER},
    {{"des-last-round", "des-sbox"}, &ends[1], OUTPUT},
    {{"des-last-round-hd", "des-round-hd"}, &ends[1], REGISTER},
};

const lr_cipher lr_des = {
    .name = "DES",
    .block_bytes = BLOCK,
    .key_sizes = {{8, 56, {8}}, {16, 112, {64, 56, 8}}, {24, 168, {120, 112, 64, 56, 8}}},
    .key_rule = "a DES key has 8, with its parity bits, and a Triple DES key 16 or 24",
    .shortest_variant = "single DES",
    .parity_bits = 1,
    .encrypt = encrypt_block,
    .intermediates = intermediates,
    .intermediate_count = LR_COUNT_OF(intermediates),
};
