/* Scores a large table a few subkeys at a time, so that the state does not grow with their number.
 */
#ifndef LR_ATTACKS_PARTS_H
#define LR_ATTACKS_PARTS_H

#include "attacks/distinguishers.h"

/* As lr_score_choice(), for a job with one point. */
lr_status lr_score_in_parts(const lr_scoring_job *job, const lr_choice *choice, lr_scores *scores,
                            lr_error *error);

#endif
