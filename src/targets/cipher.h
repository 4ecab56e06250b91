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

typedef struct {
    const char *name; /* for --target */
    const lr_cipher *cipher;
    size_t subkeys, guesses, inputs;
    unsigned value_bits;
    lr_structure structure;
    lr_label_reader *read_labels;
    unsigned (*value)(size_t subkey, unsigned input, unsigned guess); /* f */
    bool uses_ciphertexts;
    bool differs_by_subkey; /* f does, as with DES's eight S-boxes */
    /* f is input xor guess. Under guess 0 that is the text itself, which may leak on a sound
     * device; and the guesses' predictions are strongly correlated. */
    bool is_key_addition;
    /* All the subkeys of a master key, whose size the cipher must take. */
    void (*split_key)(const lr_key *key, uint8_t *subkeys);
    /* The shortest master key, from all the subkeys. NULL where they do not determine it. */
    void (*join_key)(const uint8_t *subkeys, lr_key *key);
} lr_intermediate;

typedef struct {
    size_t bytes;
    unsigned bits; /* without parity bits */
} lr_key_size;

enum { LR_MOST_KEY_SIZES = 3 };

/* None is constant-time: they model devices and protect nothing. */
struct lr_cipher {
    const char *name;
    size_t block_bytes;
    lr_key_size key_sizes[LR_MOST_KEY_SIZES]; /* rising, then zeros */
    const char *key_rule;                     /* ends the message for any other size */
    const char *shortest_variant;             /* "AES-128"; NULL if keys have one size */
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
lr_status lr_intermediate_find(const char *name, const lr_intermediate **found, lr_error *error);

/* 0 if the cipher has no key of that size. */
unsigned lr_cipher_key_bits(const lr_cipher *cipher, size_t key_bytes);

#endif
