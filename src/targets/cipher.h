/* The built-in targets. A cipher's file defines its lr_cipher, with a row for each intermediate
 * value that can be attacked. A new cipher also needs its name in LR_CIPHERS. */
#ifndef LR_TARGETS_CIPHER_H
#define LR_TARGETS_CIPHER_H

#include <leakrank/source.h>

/* All that a trace's text says about one subkey's intermediate value. Its *input* is the part of
 * the text that is combined with the subkey, such as a plaintext byte. */
typedef uint16_t lr_label;

/* How the value depends on the label and the guess. This alone picks the way of scoring. */
typedef enum {
    /* f(input, guess), and the label is the input. All guesses cost a matrix product. */
    LR_GENERAL,
    /* f(input xor guess). All guesses cost two Walsh-Hadamard transforms, so there must be as many
     * inputs as guesses, and a number that lr_walsh_takes(). */
    LR_XOR,
    /* f(input xor guess) xor previous: the bits that flip in a register, whose other content is
     * known from the text. The label is lr_distance_label(). */
    LR_XOR_DISTANCE,
} lr_structure;

static inline lr_label lr_distance_label(uint8_t input, uint8_t previous)
{
    return (lr_label)(previous << 8 | input);
}

typedef struct {
    unsigned input, previous; /* `previous` is 0 except in a distance */
} lr_label_parts;

static inline lr_label_parts lr_label_split(lr_structure structure, lr_label label)
{
    return structure == LR_XOR_DISTANCE ? (lr_label_parts){label & UINT8_MAX, label >> 8}
                                        : (lr_label_parts){label, 0};
}

/* Writes one subkey's label for each row of texts. */
typedef void lr_label_reader(lr_matrix texts, size_t subkey, lr_label *labels);

/* The label is byte `subkey` of the text. */
lr_label_reader lr_label_bytes;

typedef struct lr_cipher lr_cipher;

enum { LR_MOST_ROUNDS = 6, LR_ROUND_SUBKEYS = 16, LR_MAX_BLOCK = 16 };

/* The subkeys of the rounds that are known, in the order in which an attack meets them. */
typedef struct {
    size_t count;
    uint8_t subkeys[LR_MOST_ROUNDS][LR_ROUND_SUBKEYS];
} lr_known_rounds;

/* A cipher is attacked from its plaintext or its ciphertext, whichever way the device runs it. Once
 * the outermost round's subkeys are known, that round is peeled off the texts, and the next falls
 * to the same attack. A round's *depth* is the number of rounds that were attacked before it. */
typedef struct lr_cipher_end lr_cipher_end;
struct lr_cipher_end {
    bool is_ciphertext;
    /* The key must have one of the cipher's sizes. */
    void (*split_key)(const lr_cipher_end *end, const lr_key *key, size_t depth, uint8_t *subkeys);
    /* Turns so many blocks into the texts of the first round that is not known. */
    void (*peel)(const lr_cipher_end *end, const lr_known_rounds *known, uint8_t *texts,
                 size_t count);
    /* Fills in a key that has its size, and takes the bits that are open from `rest`. Where the
     * rounds overlap they may contradict each other, and the key then fits only some of them. */
    void (*join_key)(const lr_cipher_end *end, const lr_known_rounds *known, uint32_t rest,
                     lr_key *key);
    /* Optional: whether the last round that `peel` removes has the same inputs as the next. Its
     * subkeys, which this writes, then fit the traces as well as the true ones. */
    bool (*find_echo)(const lr_cipher_end *end, const lr_known_rounds *known, uint8_t *subkeys);
};

typedef struct {
    /* For --target, which counts rounds as the device runs them: if it encrypts, and if it
     * decrypts. NULL where such a device does not compute the value. */
    const char *names[2];
    const lr_cipher_end *end;
    const lr_cipher *cipher;
    size_t subkeys, guesses, inputs;
    unsigned value_bits;
    lr_structure structure;
    lr_label_reader *read_labels;
    unsigned (*value)(size_t subkey, unsigned input, unsigned guess); /* f */
    lr_label_reader *read_inner_labels; /* for peeled texts, where that needs another reader */
    /* A distance whose `previous` is f of the subkey before, so that this must be known. The reader
     * gives the input alone. The chain starts at subkey 0 and goes on by this step, modulo their
     * number. It is 0 for any other row. */
    size_t chain_step;
    bool differs_by_subkey; /* f does, as with DES's eight S-boxes */
    /* f is input xor guess. Under guess 0 that is the text itself, which may leak on a sound
     * device; and the guesses' predictions are strongly correlated. */
    bool is_key_addition;
} lr_intermediate;

typedef struct {
    size_t bytes;
    unsigned bits; /* without parity bits */
    /* How many of them 1, 2... known rounds leave open. The list ends with its first 0. */
    uint8_t open_bits[LR_MOST_ROUNDS];
} lr_key_size;

enum { LR_MOST_KEY_SIZES = 3 };

/* None is constant-time: they model devices and protect nothing. */
struct lr_cipher {
    const char *name;
    size_t block_bytes;
    lr_key_size key_sizes[LR_MOST_KEY_SIZES]; /* rising, then zeros */
    const char *key_rule;                     /* ends the message for any other size */
    const char *shortest_variant;             /* "AES-128" */
    uint8_t parity_bits;                      /* of each key byte; they have no effect */
    /* The key must have one of those sizes. `out` may be `in`. */
    void (*encrypt)(const lr_key *key, const uint8_t *in, uint8_t *out);
    const lr_intermediate *intermediates;
    size_t intermediate_count;
};

/* The table. The first cipher's first intermediate is the default target. */
#define LR_CIPHERS(ROW) \
    ROW(lr_aes)         \
    ROW(lr_des)         \
    ROW(lr_present)

#define LR_DECLARE_CIPHER(row) extern const lr_cipher row;
LR_CIPHERS(LR_DECLARE_CIPHER)

/* Both give NULL beyond the last. The intermediates of all ciphers are numbered together. */
const lr_cipher *lr_cipher_at(size_t index);
const lr_intermediate *lr_intermediate_at(size_t index);

/* In any letter case, or NULL for the default. */
lr_status lr_intermediate_find(const char *name, bool decrypts, const lr_intermediate **found,
                               lr_error *error);

/* Both directions have the same names. NULL beyond the last. */
const char *lr_intermediate_name(size_t index);

static inline const char *lr_round_key_name(const lr_cipher_end *end)
{
    return end->is_ciphertext ? "last round key" : "first round key";
}

/* The row at the other end that predicts the same from the same texts, as in DES; or NULL. Only a
 * key tells the two apart. */
const lr_intermediate *lr_intermediate_twin(const lr_intermediate *row);

/* 0 if the cipher has no key of that size. */
unsigned lr_cipher_key_bits(const lr_cipher *cipher, size_t key_bytes);

/* Whether the key, of any size, turns this plaintext into this ciphertext. */
bool lr_cipher_encrypts(const lr_cipher *cipher, const lr_key *key, const uint8_t *plaintext,
                        const uint8_t *ciphertext);

#endif
