/* Chooses distinguishers from the table, and scores a job with them. */
#ifndef LR_ATTACKS_DISTINGUISHERS_H
#define LR_ATTACKS_DISTINGUISHERS_H

#include "attacks/distinguisher.h"

#define LR_NUMBER_DISTINGUISHER(row) row##_index,
enum { LR_DISTINGUISHERS(LR_NUMBER_DISTINGUISHER) LR_MOST_DISTINGUISHERS };

typedef struct {
    const lr_distinguisher *items[LR_MOST_DISTINGUISHERS];
    size_t count;
} lr_choice;

/* NULL beyond the last row. */
const lr_distinguisher *lr_distinguisher_at(size_t index);

/* In any letter case. NULL if there is no such row. */
const lr_distinguisher *lr_distinguisher_named(const char *name);

/* From names between commas, or NULL for all that apply to the job. */
lr_status lr_choose_distinguishers(const char *names, const lr_scoring_job *job, lr_choice *choice,
                                   lr_error *error);

/* The union of their LR_NEEDS_ flags. */
unsigned lr_choice_needs(const lr_choice *choice);

/* Whether these scores' margins can be trusted where there is no key to rank. */
bool lr_margins_count(const lr_distinguisher *distinguisher, const lr_scores *scores,
                      bool first_in_choice);

/* Fills scores[point * choice->count + i], which start as all zeros or as new peaks; each point's
 * scores are those of a separate run on that many traces. Free them even if this fails. A large
 * table takes one point at a time. */
lr_status lr_score_choice(const lr_scoring_job *job, const lr_choice *choice, lr_scores *scores,
                          lr_error *error);

#endif
