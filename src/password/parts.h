/* The five dimensions of David and Wool: prefix, base word, suffix, capitals and substitutions. */
#ifndef LR_PASSWORD_PARTS_H
#define LR_PASSWORD_PARTS_H

#include "password/model.h"

typedef struct {
    lr_range span; /* of the base word in the phrase */
    uint32_t base[LR_PHRASE];
    uint64_t capitals; /* from the base's start; all ones if every letter of several is one */
    uint32_t substitutions;
    uint64_t hashes[LR_DIMENSIONS];
} lr_parts;

/* The one parse that training counts. */
void lr_parts_plain(const lr_phrase *phrase, lr_parts *parts);

/* The likeliest of all parses, and its cost in eighths of a bit. */
unsigned lr_parts_likeliest(lr_lookup *lookup, const lr_phrase *phrase, lr_parts *parts,
                            bool *base_is_listed);

/* What its LR_CAPITALS or LR_LEET pattern costs without a list. */
unsigned lr_parts_pattern_cost(const lr_parts *parts, lr_entry_kind kind);

/* Adds the patterns that no list needs to hold to the tallies of their two dimensions. */
void lr_parts_tally_patterns(uint64_t *capitals_by_cost, uint64_t *substitutions_by_cost);

#endif
