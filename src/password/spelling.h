/* The back-off for parts that no list holds: a chain in which each character depends on the two
 * before it. Costs are minus log2 of a probability, in whole eighths of a bit, so that they add up
 * exactly and the strings of each cost can be counted. */
#ifndef LR_PASSWORD_SPELLING_H
#define LR_PASSWORD_SPELLING_H

#include "password/phrase.h"

enum {
    LR_EIGHTHS = 8,
    /* A dimension lists its parts up to this cost, so that their number fits 64 bits. */
    LR_COSTLIEST_PART = 60 * LR_EIGHTHS,
    /* The letters, the digits, other ASCII, other characters, and the start or the end. */
    LR_SOUNDS = 26 + 10 + 3,
    LR_EDGE = LR_SOUNDS - 1,
};

typedef struct {
    uint8_t costs[LR_SOUNDS][LR_SOUNDS][LR_SOUNDS]; /* at least 1 */
} lr_spelling;

typedef struct {
    double seen[LR_SOUNDS][LR_SOUNDS][LR_SOUNDS];
} lr_spelling_counts;

typedef struct {
    double after[LR_SOUNDS][LR_SOUNDS][LR_SOUNDS];
} lr_spelling_chances;

/* How many characters share a sound. Beyond ASCII, one alphabet's worth is taken to be in play. */
static inline unsigned lr_characters_of(unsigned sound)
{
    return sound == 36 ? 33 : sound == 37 ? 64 : 1;
}

static inline unsigned lr_sound_of(uint32_t character)
{
    return character - 'a' < 26     ? character - 'a'
           : lr_is_digit(character) ? 26 + character - '0'
                                    : 36 + (character >= 128);
}

/* With its end. */
unsigned lr_spelling_cost(const lr_spelling *spelling, const uint32_t *characters, size_t length);

void lr_spelling_count(lr_spelling_counts *counts, const uint32_t *characters, size_t length);
void lr_spelling_smooth(const lr_spelling_counts *counts, lr_spelling_chances *chances);
void lr_spelling_learn(const lr_spelling_chances *chances, lr_spelling *spelling);

/* These take and give a value for each sound. `shorter` is NULL where there is no context left. */
void lr_smooth(const double *seen, const double *shorter, double *probabilities);
void lr_sound_costs(const double *probabilities, uint8_t *costs);

/* Adds to by_cost[escape + cost] the number of strings of each cost, up to LR_COSTLIEST_PART. */
lr_status lr_spelling_tally(const lr_spelling *spelling, unsigned escape, uint64_t *by_cost,
                            lr_error *error);

#endif
