/* Scores a model's output for each trace: a guess gets the sum of the logarithms of the
 * probabilities that the model gave to the guess's classes. */
#ifndef LR_ATTACKS_PREDICTIONS_PREDICTIONS_H
#define LR_ATTACKS_PREDICTIONS_PREDICTIONS_H

#include "attacks/distinguishers.h"

/* As lr_score_choice(), in one reading. Under MPI each process does it all. */
lr_status lr_predictions_score(const lr_scoring_job *job, const lr_choice *choice,
                               lr_scores *scores, lr_error *error);

/* Checks and describes all the selected rows. The job needs no points. */
lr_status lr_predictions_describe(lr_scoring_job job, lr_prediction_finding *finding,
                                  lr_error *error);

#endif
