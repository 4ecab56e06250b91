/* A model's file, little-endian: the head, a CRC-32 for each block of slots, the prepared rank
 * table, from version 2 on a supplement and its notice, zeros up to `slots_offset`, and an open
 * hash table of entries. It holds no text but the notice. */
#ifndef LR_PASSWORD_MODEL_H
#define LR_PASSWORD_MODEL_H

#include <leakrank/prepared.h>

#include "password/grams.h"
#include "password/walks.h"

#include <stdatomic.h>

#define LR_MODEL_MAGIC "leakrank meter\n"

enum { LR_MODEL_VERSION = 2, LR_BLOCK_SLOTS = 2048, LR_SPELLED = LR_SUFFIX + 1 };

typedef struct {
    char magic[16];
    uint32_t version;
    uint32_t checksum; /* of all that follows it, up to the slots */
    uint64_t blocks, prepared_size, slots_offset;
    uint32_t escapes[LR_SPELLED + 1]; /* the cost of being in no list; the last is unused */
    lr_spelling spellings[LR_SPELLED];
    uint8_t padding[3];
} lr_model_head;

_Static_assert(sizeof(lr_model_head) == 64 + sizeof(lr_spelling) * LR_SPELLED + 3,
               "no hidden gaps");

/* Nearly all look-ups find nothing. A Bloom filter of 1 MB tells so from the second-level cache:
 * wrongly 3 times in 100 for the default model, and more often for a larger one. */
enum { LR_FILTER_WORDS = 1 << 17 };

static inline size_t lr_filter_word(uint64_t hash)
{
    return hash >> 47;
}

static inline uint64_t lr_filter_bits(uint64_t hash)
{
    return (uint64_t)1 << (hash >> 41 & 63) | (uint64_t)1 << (hash >> 35 & 63) |
           (uint64_t)1 << (hash >> 29 & 63);
}

typedef struct {
    uint64_t filter[LR_FILTER_WORDS];
    uint32_t paired_languages; /* a bit for each that has pairs */
    uint32_t has_grams;        /* else those are zeros */
    lr_grams grams;
    char notice[]; /* up to a NUL */
} lr_model_supplement;

/* Longer entries of the lists count only as the whole password, or as its start. */
enum { LR_LONGEST_WORD = 16 };

/* A part's cost is in eighths of a bit. Any other is log2 of its guesses, in 256ths. */
enum { LR_WORD_STEPS = 256 };

/* A listed word takes this many guesses more than its rank. */
enum { LR_ZIPF_OFFSET = 50 };

/* The flags of an LR_WORD. Version 1 has only the first. */
enum { LR_IS_PASSWORD = 1, LR_IS_SPOKEN = 2, LR_IS_MONTH = 4, LR_IN_SERIES = 8 };

/* An LR_SPOKEN has a bit for each language that has it, and above those its cost in quarters of a
 * bit. In version 1 its languages are its flags. */
enum { LR_LANGUAGES = 26, LR_SPOKEN_STEPS = 4, LR_COSTLIEST_SPOKEN = 63 };

typedef struct {
    uint32_t fingerprint; /* 0 in a free slot */
    union {
        struct {
            uint16_t cost, flags;
        };
        uint32_t spoken;
    };
} lr_slot;

static inline float lr_bits_of(const lr_slot *word)
{
    return (float)word->cost / LR_WORD_STEPS;
}

static inline uint32_t lr_fingerprint(uint64_t hash)
{
    return (uint32_t)(hash >> 8) | 1;
}

/* A search goes on from here to the first free slot, and wraps round. */
static inline size_t lr_first_slot(uint64_t hash, size_t slots)
{
    return (size_t)((unsigned __int128)hash * slots >> 64);
}

static inline size_t lr_prepared_offset(size_t blocks)
{
    return sizeof(lr_model_head) + (blocks + 1) / 2 * 2 * sizeof(uint32_t);
}

static inline size_t lr_supplement_offset(const lr_model_head *head)
{
    return (lr_prepared_offset(head->blocks) + head->prepared_size + 7) / 8 * 8;
}

uint32_t lr_model_head_checksum(const lr_model_head *head);
uint32_t lr_model_block_checksum(const lr_slot *slots, size_t block);

struct lr_password_model {
    char *path;
    const lr_model_head *head;
    size_t size;
    const uint32_t *checksums;
    const lr_prepared *prepared;
    const lr_model_supplement *supplement; /* NULL in version 1 */
    const lr_slot *slots;
    size_t slot_count;
    atomic_bool *verified; /* for each block */
    lr_keyboards keyboards;
};

/* One check's use of a model. */
typedef struct {
    const lr_password_model *model;
    bool damaged; /* a look-up met a damaged block, and so found nothing */
} lr_lookup;

lr_status lr_model_refuse(const lr_password_model *model, lr_error *error);

const lr_slot *lr_search_slots(lr_lookup *lookup, uint64_t hash);

/* NULL if the model has no such entry. */
static inline const lr_slot *lr_look_up(lr_lookup *lookup, uint64_t hash)
{
    const lr_model_supplement *supplement = lookup->model->supplement;
    return supplement && lr_filter_bits(hash) & ~supplement->filter[lr_filter_word(hash)]
               ? NULL
               : lr_search_slots(lookup, hash);
}

#endif
