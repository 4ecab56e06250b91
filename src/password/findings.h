/* What a route found in a password. */
#ifndef LR_PASSWORD_FINDINGS_H
#define LR_PASSWORD_FINDINGS_H

/* Bits, in the order of their rows in reasons.c. */
enum {
    LR_FOUND_TOO_LONG = 1 << 0,
    LR_FOUND_UNREADABLE = 1 << 1,
    LR_FOUND_BANNED = 1 << 2,
    LR_FOUND_LOW_LENGTH = 1 << 3,
    LR_FOUND_LOW_SCORE = 1 << 4,
    LR_FOUND_NOTHING = 1 << 5,
    LR_FOUND_EMPTY = 1 << 6,
    LR_FOUND_SHORT = 1 << 7,
    LR_FOUND_CONTEXT = 1 << 8,
    LR_FOUND_PASSWORD = 1 << 9,
    LR_FOUND_NEAR_PASSWORD = 1 << 10,
    LR_FOUND_WORD = 1 << 11,
    LR_FOUND_REPEAT = 1 << 12,
    LR_FOUND_SEQUENCE = 1 << 13,
    LR_FOUND_SERIES = 1 << 14,
    LR_FOUND_WALK = 1 << 15,
    LR_FOUND_DATE = 1 << 16,
    LR_FOUND_SPELLING = 1 << 17,
    LR_FOUND_AFFIX = 1 << 18,
    LR_FOUND_SEPARATOR = 1 << 19,
    LR_FOUND_REVERSAL = 1 << 20,
    LR_FOUND_SUBSTITUTION = 1 << 21,
    LR_FOUND_CAPITALS = 1 << 22,
    LR_FOUND_ACCENTS = 1 << 23,
    LR_FOUND_CUT = 1 << 24,
    LR_FINDINGS = 25,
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
