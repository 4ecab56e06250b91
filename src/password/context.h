#ifndef LR_PASSWORD_CONTEXT_H
#define LR_PASSWORD_CONTEXT_H

#include "password/phrase.h"

enum { LR_CONTEXT_SLOTS = 4096, LR_STEM = 16, LR_STEM_SLOTS = 16384 };

/* An open hash table of words, at most half full; 0 is free. */
struct lr_password_context {
    size_t count;
    uint64_t hashes[LR_CONTEXT_SLOTS];
    bool stems[LR_STEM_SLOTS]; /* whether a longer word may start with these LR_STEM characters */
};

static inline size_t lr_stem_slot(uint64_t hash)
{
    return (hash >> 32) % LR_STEM_SLOTS;
}

/* The slot that holds the hash, or else the free one where it would go. */
static inline size_t lr_context_slot(const lr_password_context *context, uint64_t hash)
{
    size_t at = (hash >> 32) % LR_CONTEXT_SLOTS;
    while (context->hashes[at] && context->hashes[at] != hash) {
        at = (at + 1) % LR_CONTEXT_SLOTS;
    }
    return at;
}

#endif
