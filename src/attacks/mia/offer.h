/* Scores the samples of a block, a task's worth at a time, and offers them to the peaks. */
#ifndef LR_ATTACKS_MIA_OFFER_H
#define LR_ATTACKS_MIA_OFFER_H

#include "attacks/mia/bias.h"
#include "attacks/mia/ceiling.h"
#include "attacks/mia/discrete.h"

enum { LR_MIA_TASK = 16 }; /* samples */

/* One worker's, with a part for each sample of a task. The first three serve the automatic rule. */
typedef struct {
    lr_discrete *discrete[LR_MIA_TASK]; /* only the first, if they are large */
    double *factors, *bias_by_size;
    lr_bin_counts *by_input; /* with ceilings */
} lr_mia_workspace;

typedef struct {
    const lr_counts *counts;
    bool automatic;
    double unit; /* nats in a unit of the terms, over the grids */
    lr_cells cells;
    lr_nlogn nlogn;
    lr_mia_bias bias;
    lr_ceilings ceilings; /* or zeros */
    int64_t *level_terms; /* (subkeys, guesses): grids * (T(q) - sum T(level's size)) */
    unsigned workers;
    lr_mia_workspace *workspaces;
} lr_mia_scoring;

/* An lr_peak_task, which shares an lr_mia_scoring. */
lr_status lr_mia_offer_samples(void *shared, size_t index, unsigned worker, lr_scores *peaks,
                               lr_error *error);

#endif
