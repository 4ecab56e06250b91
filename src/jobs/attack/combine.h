/* Subkeys may leak in different ways, or only after different stages. So among all the results on
 * one round key, each subkey takes that in which its best guess leads by most. No key plays a part.
 */
#ifndef LR_JOBS_ATTACK_COMBINE_H
#define LR_JOBS_ATTACK_COMBINE_H

#include <leakrank/attack.h>

#include "targets/target.h"

#define LR_COMBINED "combined"

/* Starts as zeros. */
typedef struct {
    const lr_target *target; /* one of those on this round key */
    lr_scores scores;
    double leads[LR_MAX_SUBKEYS];
    size_t second_samples[LR_MAX_SUBKEYS];
} lr_combination;

bool lr_same_round_key(const lr_target *one, const lr_target *other);

lr_status lr_combination_offer(lr_combination *combination, const lr_target *target,
                               const lr_attack_result *attack, lr_error *error);

/* Adds it to the attack's results, if it is stronger than all of them. */
lr_status lr_combination_add(lr_combination *combination, double bits,
                             const lr_resources *resources, lr_attack_result *attack,
                             lr_error *error);

/* Only the last point was combined, so at the others it takes the strongest of the rest. */
lr_status lr_combination_fill_curve(lr_attack_result *attack, lr_error *error);

#endif
