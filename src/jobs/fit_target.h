/* Fits a built-in target to what a set and its key show. */
#ifndef LR_JOBS_FIT_TARGET_H
#define LR_JOBS_FIT_TARGET_H

#include "jobs/cross_check.h"

/* A new target that takes each text from the array that holds it. If `may_turn`, swapped texts also
 * mean that the device decrypts. Free it even if this fails. */
lr_status lr_orient_target(const lr_target *target, const lr_set *set, lr_text_order order,
                           bool may_turn, lr_target **oriented, lr_error *error);

/* Gives a chained target the true subkeys, if `key` or else those traces have one key. */
void lr_chain_to_key(lr_target *target, const lr_set *set, const lr_key *key, lr_range traces);

#endif
