/* The table of distinguishers, and the scan that scores a choice of them together. */
#ifndef LR_EVALUATE_DISTINGUISHERS_H
#define LR_EVALUATE_DISTINGUISHERS_H

#include "evaluate/selection.h"
#include "stats/scorer.h"

typedef struct {
    const char *name, *statistic;
    const lr_scorer *scorer;
} lr_distinguisher;

enum { LR_MOST_DISTINGUISHERS = 8 };

typedef struct {
    const lr_distinguisher *items[LR_MOST_DISTINGUISHERS];
    size_t count;
} lr_choice;

/* From names between commas, or NULL for the defaults. */
lr_status lr_choose_distinguishers(const char *names, lr_choice *choice, lr_error *error);

/* Fills results[i].scores for each one chosen. Free them even if this fails. */
lr_status lr_score_choice(const lr_choice *choice, const lr_selection *selection,
                          const lr_target *target, const lr_attack_options *options,
                          const lr_resources *resources, lr_distinguisher_result *results,
                          lr_error *error);

#endif
