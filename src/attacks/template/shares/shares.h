/* Templates for a value that is split into two Boolean shares. */
#ifndef LR_ATTACKS_TEMPLATE_SHARES_SHARES_H
#define LR_ATTACKS_TEMPLATE_SHARES_SHARES_H

#include "attacks/distinguisher.h"
#include "attacks/template/profile.h"

/* What the profile shows of a subkey's value itself. Chance gives a faint leak in one profile of
 * twenty. */
typedef enum { LR_NO_LEAK, LR_FAINT_LEAK, LR_CLEAR_LEAK } lr_first_order;

/* `scores` holds those of the first order. Where a subkey's shares leak, their log-likelihoods are
 * added to those of a clear leak, and replace any others. */
lr_status lr_shares_score(const lr_scoring_job *job, lr_profile *profile,
                          const lr_first_order *first_order, lr_scores *scores, lr_error *error);

#endif
