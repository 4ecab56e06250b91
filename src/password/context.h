#ifndef LR_PASSWORD_CONTEXT_H
#define LR_PASSWORD_CONTEXT_H

#include "password/phrase.h"

/* A part of a text is known by its runs of this many characters. */
enum { LR_SHORTEST_PART = 4 };

/* An open hash table of words and of those runs, never full; 0 is free. */
struct lr_password_context {
    size_t words, runs, slot_mask;
    uint64_t hashes[];
};

/* The slot that holds the hash, or else the free one where it would go. */
static inline size_t lr_context_slot(const lr_password_context *context, uint64_t hash)
{
    size_t at = hash >> 32 & context->slot_mask;
    while (context->hashes[at] && context->hashes[at] != hash) {
        at = (at + 1) & context->slot_mask;
    }
    return at;
}

static inline bool lr_context_has(const lr_password_context *context, uint64_t hash)
{
    return context->hashes[lr_context_slot(context, hash)] != 0;
}

/* Bit i: the context has the run that starts at character i. A reading of LR_READINGS substitutes
 * nothing. */
uint64_t lr_context_runs(const lr_password_context *context, const lr_phrase *phrase,
                         unsigned reading);

#endif
