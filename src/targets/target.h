/* A target turns each trace's text into a label for each subkey, and a label and a guess into an
 * intermediate value and its predicted leakage. Accumulators and distinguishers know no cipher:
 * they see only these, the target's sizes and its structure.
 *
 * Here `subkey` counts the attacked subkeys, from 0. */
#ifndef LR_TARGETS_TARGET_H
#define LR_TARGETS_TARGET_H

#include <leakrank/target.h>

#include "targets/cipher.h"

/* The limits of a target of bytes. Loops and large tables take their sizes from the target; these
 * size the scratch arrays. Code that relies on more, such as an index that fits a byte, has a
 * static assertion.
 *
 * A *large* table is scored in *parts*, which have few subkeys and short texts. It may also be
 * *wide*, with more guesses, inputs or bits than these. Only the distinguishers that have
 * `takes_large_tables` ever see either. */
enum {
    LR_SUBKEYS_AT_ONCE = 64,
    LR_PART_SUBKEYS = LR_MAX_KEY_BYTES / 2,
    LR_MAX_WIDE_BITS = 16,
    LR_MAX_GUESSES = 256,
    LR_MAX_INPUTS = 256,
    LR_MAX_VALUE_BITS = 8,
    LR_MAX_VALUES = 1 << LR_MAX_VALUE_BITS,
};

#define LR_SMALL_TABLES "only tables of bytes, up to 256 x 256 and 32 subkeys"

typedef uint8_t lr_value;
typedef uint8_t lr_level; /* numbers the distinct leakages that a model predicts */
_Static_assert(LR_MAX_VALUES - 1 == (lr_value)-1, "lr_value holds every value");
_Static_assert(LR_MAX_INPUTS - 1 <= (lr_level)-1, "each input may have a level of its own");

typedef struct {
    bool decrypts;
    /* The set's "plaintexts" are the cipher's ciphertexts and the reverse, as where it names a
     * decrypting device's input and output so. */
    bool swapped;
} lr_direction;

/* What a chained target takes each subkey's neighbour to be. */
typedef struct {
    bool given;
    uint8_t subkeys[LR_ROUND_SUBKEYS];
    bool first_by_second; /* else the first subkey's value follows a 0 */
} lr_chain;

struct lr_target {
    lr_target_info info;
    const lr_intermediate *intermediate; /* NULL for the user's table */
    lr_structure structure;
    bool swapped;        /* as in lr_direction; `info.uses_ciphertexts` goes by the set's names */
    bool decrypts_given; /* else a search may try either direction */
    size_t depth;        /* the rounds that were peeled off its texts */
    lr_chain chain;
    size_t inputs; /* how many there are */
    size_t levels; /* the most that one guess has */
    size_t indices[LR_MAX_SUBKEYS];
    char model[16];
    char table_name[256];
    bool model_chosen; /* for the user's table: it is not just the default */
    /* The model. These two are unused if the target has no value bits. */
    double leakage_of_value[LR_MAX_VALUES];
    lr_level level_of_value[LR_MAX_VALUES];
    /* Tables with a row for each input and a column for each guess, where `previous` is 0. */
    struct {
        double *leakage;
        lr_level *level; /* comparable only within a column */
        lr_value *value;
        size_t stride;        /* between rows: the guesses, and zeros up to a multiple of 4 */
        size_t subkey_stride; /* between tables; 0 if all subkeys share one */
    } predicted;
    /* A wide table has no `info.value_bits`, and of the predicted tables only the levels. Those
     * hold for all guesses. These tables have a row for each guess instead. */
    struct {
        unsigned value_bits;
        uint16_t *value;    /* NULL without value bits */
        double *leakage;    /* of each value, or else of each entry; NULL unless it is wide */
        bool shares_levels; /* it has more leakages than levels, so that neighbours share one */
        double leakage_of_level[LR_MAX_VALUES];
    } wide;
    bool is_part; /* of a large table, whose arrays it borrows */
};

static inline bool lr_target_is_wide(const lr_target *target)
{
    return target->wide.leakage != NULL;
}

static inline unsigned lr_target_value_bits(const lr_target *target)
{
    return target->info.value_bits + target->wide.value_bits;
}

static inline double lr_wide_leakage(const lr_target *target, size_t input, size_t guess)
{
    size_t at = guess * target->inputs + input;
    return target->wide.leakage[target->wide.value ? target->wide.value[at] : at];
}

/* A large table's texts and keys have two bytes for each number, in native order. */
static inline unsigned lr_number_at(const void *row, size_t column)
{
    const uint8_t *bytes = row;
    return bytes[2 * column] | (unsigned)bytes[2 * column + 1] << 8;
}

/* These subkeys of a large table, at most LR_PART_SUBKEYS. Its texts and its key's bytes hold just
 * their numbers. It needs no freeing. */
void lr_target_part(const lr_target *target, lr_range subkeys, lr_target *part);

/* As lr_number_levels(), for what one guess of a wide table predicts for each input. */
size_t lr_wide_number_levels(const lr_target *target, size_t guess, lr_label *levels);

/* What the target's own tables take. */
size_t lr_target_bytes(const lr_target *target);

static inline bool lr_target_is_xor(const lr_target *target)
{
    return target->structure != LR_GENERAL;
}

static inline bool lr_target_is_distance(const lr_target *target)
{
    return target->structure == LR_XOR_DISTANCE;
}

static inline bool lr_target_is_key_addition(const lr_target *target)
{
    return target->intermediate && target->intermediate->is_key_addition;
}

static inline bool lr_target_is_chained(const lr_target *target)
{
    return target->intermediate && target->intermediate->chain_step;
}

/* Writes a label for each row of texts, which must have passed lr_target_check_texts(). */
void lr_target_read_labels(const lr_target *target, size_t subkey, lr_matrix texts,
                           lr_label *labels);

/* Where an input's row starts, in each of the predicted tables. */
static inline size_t lr_target_row(const lr_target *target, size_t subkey, size_t input)
{
    return target->indices[subkey] * target->predicted.subkey_stride +
           input * target->predicted.stride;
}

/* These three give an input's row. Under XOR, row 0 is f itself. */
static inline const lr_value *lr_target_values(const lr_target *target, size_t subkey, size_t input)
{
    return target->predicted.value + lr_target_row(target, subkey, input);
}

static inline const double *lr_target_leakages(const lr_target *target, size_t subkey, size_t input)
{
    return target->predicted.leakage + lr_target_row(target, subkey, input);
}

static inline const lr_level *lr_target_levels(const lr_target *target, size_t subkey, size_t input)
{
    return target->predicted.level + lr_target_row(target, subkey, input);
}

/* The intermediate value. The target must have value bits. */
static inline unsigned lr_target_value(const lr_target *target, size_t subkey, lr_label label,
                                       size_t guess)
{
    lr_label_parts parts = lr_label_split(target->structure, label);
    return lr_target_values(target, subkey, parts.input)[guess] ^ parts.previous;
}

static inline double lr_target_leakage(const lr_target *target, size_t subkey, lr_label label,
                                       size_t guess)
{
    return target->info.value_bits
               ? target->leakage_of_value[lr_target_value(target, subkey, label, guess)]
               : lr_target_leakages(target, subkey, label)[guess];
}

/* With these, predictions come near 1 in size. The second is 0 for a constant model. */
typedef struct {
    double mean, inverse_range;
} lr_model_range;

lr_model_range lr_target_model_range(const lr_target *target, size_t subkey, size_t guess);

/* Refuses a text beyond the user's table, and any text for a chain that is not given. The message
 * counts rows from `first_row`. */
lr_status lr_target_check_texts(const lr_target *target, lr_matrix texts, size_t first_row,
                                lr_error *error);

/* The size of the cipher's key: of `key`, or the shortest if there is none. */
lr_status lr_target_key_bits(const lr_target *target, const lr_key *key, unsigned *bits,
                             lr_error *error);

/* False if these guesses do not determine a master key of that many bits. */
bool lr_target_master_key(const lr_target *target, const uint8_t *guesses, unsigned bits,
                          lr_key *key);

typedef struct {
    bool transposed, as_leakage;
} lr_table_reading;

/* A new target from the user's table, read in another way. It is NULL unless each change is
 * possible and makes a difference; a model that the user chose is taken as meant. */
lr_status lr_target_reread(const lr_target *target, lr_table_reading reading, lr_target **other,
                           lr_error *error);

/* A new target like this one, which must have value bits, under the model of one bit. Free it even
 * if this fails. */
lr_status lr_target_of_bit(const lr_target *target, unsigned bit, lr_target **other,
                           lr_error *error);

/* A new target like this built-in one, on an intermediate of the same cipher that has a name in
 * that direction. Free it even if this fails. */
lr_status lr_target_vary(const lr_target *target, const lr_intermediate *row,
                         lr_direction direction, lr_target **other, lr_error *error);

/* Stands for texts that are class labels already. Beyond 256 classes each is a pair of bytes. It
 * predicts nothing, and needs no freeing. */
void lr_target_for_labels(size_t columns, size_t classes, lr_target *target);

/* Gives equal leakages equal numbers, and returns how many there are. */
size_t lr_number_levels(const double *leakages, size_t count, lr_level *levels);

/* For the files of this folder. The first fills in all but the choice of subkeys. The second gives
 * a target that has its sizes so many predicted tables of zeros. */
lr_status lr_target_from_table(lr_target *target, const lr_target_options *options,
                               lr_error *error);
lr_status lr_target_allocate(lr_target *target, size_t tables, lr_error *error);

/* Fills a wide target that has its sizes. `values` is how many the model must know, or 0. */
lr_status lr_target_fill_wide(lr_target *target, const lr_target_options *options, size_t values,
                              lr_error *error);

#endif
