#ifndef LR_PASSWORD_TRAINER_H
#define LR_PASSWORD_TRAINER_H

#include "password/model.h"
#include "password/tally.h"

/* How many entries a dimension has of each cost, those that are spelled out included. */
typedef uint64_t lr_cost_tally[LR_DIMENSIONS][LR_COSTLIEST_PART + 1];

struct lr_password_trainer {
    lr_resources resources;
    lr_tally tally;
    double people; /* who chose the passwords */
    lr_spelling_counts spellings[LR_SPELLED];
    lr_gram_counts *grams;                    /* NULL without a blend, and once it is finished */
    uint32_t last_language, paired_languages; /* a bit for each */
    char *notice;                             /* or NULL */
    lr_cost_tally by_cost;                    /* once it is finished */
    bool finished;
};

#endif
