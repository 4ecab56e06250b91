/* A second opinion on a whole password: its rank under a chain in which each character depends on
 * the three before it. Costs are in eighths of a bit, as in spelling.h. */
#ifndef LR_PASSWORD_GRAMS_H
#define LR_PASSWORD_GRAMS_H

#include "password/spelling.h"

enum {
    LR_GRAM_CONTEXTS = LR_SOUNDS * LR_SOUNDS * LR_SOUNDS,
    LR_COSTLIEST_GRAMS = 80 * LR_EIGHTHS,
};

typedef struct {
    uint16_t ranks[LR_COSTLIEST_GRAMS + 1]; /* log2, in 256ths, of a string of each cost */
    uint8_t costs[LR_GRAM_CONTEXTS][LR_SOUNDS];
} lr_grams;

typedef struct {
    double scale; /* at least 1, and makes the rarest password count once; 0 at first */
    float seen[LR_GRAM_CONTEXTS][LR_SOUNDS];
} lr_gram_counts;

/* log2 of the rank. */
float lr_grams_rank(const lr_grams *grams, const lr_phrase *phrase);

void lr_grams_count(lr_gram_counts *counts, const lr_phrase *phrase, double people);
lr_status lr_grams_learn(const lr_gram_counts *counts, lr_grams *grams, lr_error *error);

#endif
