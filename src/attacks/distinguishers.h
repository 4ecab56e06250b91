/* The table of distinguishers, and the choice among them. */
#ifndef LR_ATTACKS_DISTINGUISHERS_H
#define LR_ATTACKS_DISTINGUISHERS_H

#include "attacks/job.h"

/* The window, cut to the samples in use. */
unsigned lr_job_window(const lr_scoring_job *job);

typedef struct {
    const char *name, *statistic;
    const lr_scorer *scorer;                    /* from the scan that they all share; or else */
    lr_own_scoring *score;                      /* from the traces, by itself */
    bool (*applies)(const lr_scoring_job *job); /* whether it belongs among the defaults */
} lr_distinguisher;

enum { LR_MOST_DISTINGUISHERS = 8 };

typedef struct {
    const lr_distinguisher *items[LR_MOST_DISTINGUISHERS];
    size_t count;
} lr_choice;

/* From names between commas, or NULL for all that apply. */
lr_status lr_choose_distinguishers(const char *names, const lr_scoring_job *job, lr_choice *choice,
                                   lr_error *error);

/* For the defaults at second order: neighbouring products make no waveform. */
void lr_leave_out_waveforms(lr_choice *choice);

/* Fills scores[point * choice->count + i], which start as all zeros or as new peaks; each point's
 * scores are those of a separate run on that many traces. Free them even if this fails.
 * Unless `variances` is NULL, a choice that keeps sums also leaves there each sample's variance,
 * to be freed even if this fails. */
lr_status lr_score_choice(const lr_scoring_job *job, const lr_choice *choice, lr_scores *scores,
                          double **variances, lr_error *error);

#endif
