/* From a distinguisher's scores to its best key and, with the true key, its ranks. */
#ifndef LR_JOBS_ATTACK_JUDGE_H
#define LR_JOBS_ATTACK_JUDGE_H

#include <leakrank/attack.h>

#include "stats/selection.h"

/* These two do nothing unless `complement_ties`. The first takes the sign that ranks the key
 * better, which lr_judge() counts. The second ends the tie, if either sign's best key turns the
 * plaintext of that row into its ciphertext. */
void lr_take_sign_from_key(lr_scores *scores, const lr_true_key *key);
void lr_take_sign_from_texts(lr_scores *scores, const lr_target *target, const lr_set *set,
                             size_t row);

lr_status lr_judge(const lr_target *target, const lr_true_key *key, double bits,
                   const lr_resources *resources, lr_distinguisher_result *result, lr_error *error);

#endif
