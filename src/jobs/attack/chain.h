/* A chained target scores each subkey given the one before it. */
#ifndef LR_JOBS_ATTACK_CHAIN_H
#define LR_JOBS_ATTACK_CHAIN_H

#include <leakrank/attack.h>

#include "jobs/search.h"

/* As lr_reach_verdict(), for a target that may be chained. With a key the true subkeys are given,
 * since an attacker's search for the key follows that chain among others: so a subkey that comes
 * second cannot make the rest look safe. Without one, the best guesses are found in turn. */
lr_status lr_follow_chain(const lr_view *view, const lr_setup *setup,
                          const lr_attack_options *options, const lr_resources *resources,
                          lr_attack_result *result, lr_error *error);

#endif
