/* What a route found in a password. */
#ifndef LR_PASSWORD_FINDINGS_H
#define LR_PASSWORD_FINDINGS_H

/* Bits, in the order in which their reasons are given. */
enum {
    LR_FOUND_CONTEXT = 1 << 0,
    LR_FOUND_PASSWORD = 1 << 1,
    LR_FOUND_WORD = 1 << 2,
    LR_FOUND_REPEAT = 1 << 3,
    LR_FOUND_SEQUENCE = 1 << 4,
    LR_FOUND_WALK = 1 << 5,
    LR_FOUND_DATE = 1 << 6,
    LR_FOUND_SPELLING = 1 << 7,
    LR_FOUND_AFFIX = 1 << 8,
    LR_FOUND_SEPARATOR = 1 << 9,
    LR_FOUND_REVERSAL = 1 << 10,
    LR_FOUND_SUBSTITUTION = 1 << 11,
    LR_FOUND_CAPITALS = 1 << 12,
    LR_FOUND_ACCENTS = 1 << 13,
    LR_FINDINGS = 14,
};

typedef struct {
    float bits; /* log2 of the guesses */
    unsigned found;
} lr_route;

static inline void lr_keep_quicker(lr_route *best, lr_route other)
{
    if (other.bits < best->bits) {
        *best = other;
    }
}

#endif
