/* Gives every MPI process the same scores. With a single process nothing is exchanged. */
#ifndef LR_ATTACKS_GATHER_H
#define LR_ATTACKS_GATHER_H

#include "attacks/distinguisher.h"

/* A scan leaves each sample's peaks with the one process that scored it. This gives all of them the
 * highest peaks and the whole timelines. Call it before the distinguisher's `finish`. */
lr_status lr_gather_peaks(lr_scores *peaks, const lr_resources *resources, lr_error *error);

/* Calls the distinguisher's `score`: on rank 0 alone, unless its row has `shares_work`. */
lr_status lr_score_on_team(const lr_distinguisher *distinguisher, lr_scoring_job job,
                           lr_scores *scores, lr_error *error);

/* Gives all processes rank 0's finished scores. */
lr_status lr_broadcast_scores(lr_scores *scores, const lr_resources *resources, lr_error *error);

#endif
