/* What a distinguisher is given. */
#ifndef LR_ATTACKS_JOB_H
#define LR_ATTACKS_JOB_H

#include "attacks/scorer.h"
#include "stats/selection.h"

/* What is to be scored. It holds no key of the attacked traces. */
typedef struct {
    lr_selection selection;
    const lr_target *target;
    lr_bins bins;
    lr_scoring scoring;
    /* Scores are wanted after each of these numbers of traces. They rise, and the last is all. */
    const size_t *points;
    size_t point_count;
    const lr_resources *resources;
    const lr_set *profile; /* or NULL; its keys are its own */
    size_t poi;
} lr_scoring_job;

/* For a job of one point, whose rows end there. `scores` comes from lr_peaks_create(). */
typedef lr_status lr_own_scoring(const lr_scoring_job *job, lr_scores *scores, lr_error *error);

#endif
