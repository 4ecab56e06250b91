/* A model's file, little-endian: the head, a CRC-32 for each block of slots, the prepared rank
 * table, zeros up to `slots_offset`, and an open hash table of entries. It holds no text. */
#ifndef LR_PASSWORD_MODEL_H
#define LR_PASSWORD_MODEL_H

#include <leakrank/prepared.h>

#include "password/spelling.h"

#include <stdatomic.h>

#define LR_MODEL_MAGIC "leakrank meter\n"

enum { LR_MODEL_VERSION = 1, LR_BLOCK_SLOTS = 2048, LR_SPELLED = LR_SUFFIX + 1 };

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

/* A part's cost is in eighths of a bit. Any other is log2 of its guesses, in 256ths. */
enum { LR_WORD_STEPS = 256 };

/* A listed word takes this many guesses more than its rank. */
enum { LR_ZIPF_OFFSET = 50 };

typedef struct {
    uint32_t fingerprint; /* 0 in a free slot */
    uint16_t cost;
    union {
        uint16_t is_password;
        uint16_t languages; /* of a spoken word: a bit for each that has it */
    };
} lr_slot;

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

uint32_t lr_model_head_checksum(const lr_model_head *head);
uint32_t lr_model_block_checksum(const lr_slot *slots, size_t block);

struct lr_password_model {
    char *path;
    const lr_model_head *head;
    size_t size;
    const uint32_t *checksums;
    const lr_prepared *prepared;
    const lr_slot *slots;
    size_t slot_count;
    atomic_bool *verified; /* for each block */
};

/* One check's use of a model. */
typedef struct {
    const lr_password_model *model;
    bool damaged; /* a look-up met a damaged block, and so found nothing */
} lr_lookup;

bool lr_model_verify_block(const lr_password_model *model, size_t block);
lr_status lr_model_refuse(const lr_password_model *model, lr_error *error);

/* NULL if the model has no such entry. */
static inline const lr_slot *lr_look_up(lr_lookup *lookup, uint64_t hash)
{
    const lr_password_model *model = lookup->model;
    size_t at = lr_first_slot(hash, model->slot_count);
    for (size_t left = model->slot_count; left > 0;
         left--, at = at + 1 < model->slot_count ? at + 1 : 0) {
        size_t block = at / LR_BLOCK_SLOTS;
        if (!atomic_load_explicit(&model->verified[block], memory_order_relaxed) &&
            !lr_model_verify_block(model, block)) {
            break;
        }
        if (model->slots[at].fingerprint == 0) {
            return NULL;
        }
        if (model->slots[at].fingerprint == lr_fingerprint(hash)) {
            return &model->slots[at];
        }
    }
    lookup->damaged = true;
    return NULL;
}

#endif
