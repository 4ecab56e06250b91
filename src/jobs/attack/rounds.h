/* Once a round's subkeys are found, the rest of the key falls to a pair of texts, or to the same
 * attack on the next rounds. That changes the best key, and never the rank: a round that these
 * traces do not show is no security. */
#ifndef LR_JOBS_ATTACK_ROUNDS_H
#define LR_JOBS_ATTACK_ROUNDS_H

#include <leakrank/attack.h>

#include "jobs/search.h"

/* `result` is that of the set-up on this view. */
lr_status lr_complete_key(const lr_view *view, const lr_setup *setup, lr_attack_options options,
                          const lr_resources *resources, lr_attack_result *result, lr_error *error);

#endif
