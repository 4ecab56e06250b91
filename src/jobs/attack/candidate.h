/* The attack on one of the search's candidates. */
#ifndef LR_JOBS_ATTACK_CANDIDATE_H
#define LR_JOBS_ATTACK_CANDIDATE_H

#include <leakrank/attack.h>

#include "jobs/search.h"

/* The result counts samples as in the recorded traces. Free it even if this fails. */
lr_status lr_attack_candidate(lr_attack_options options, const lr_setup *setup, lr_views views,
                              const lr_resources *resources, lr_attack_result *result,
                              lr_outcome *outcome, lr_error *error);

#endif
