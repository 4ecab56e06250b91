/* From a distinguisher's scores to its best key and, with the true key, its ranks. */
#ifndef LR_JOBS_ATTACK_JUDGE_H
#define LR_JOBS_ATTACK_JUDGE_H

#include <leakrank/attack.h>

#include "stats/selection.h"

lr_status lr_judge(const lr_target *target, const lr_true_key *key, double bits,
                   const lr_resources *resources, lr_distinguisher_result *result, lr_error *error);

#endif
