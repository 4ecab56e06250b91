/* The attack on a set that needs no more preprocessing: its scores, ranks, curve and verdict. */
#ifndef LR_JOBS_ATTACK_SCORING_H
#define LR_JOBS_ATTACK_SCORING_H

#include <leakrank/attack.h>

#include "stages/view.h"

/* `resources` must state its memory. Free the result even if this fails. */
lr_status lr_reach_verdict(const lr_view *view, const lr_target *target,
                           const lr_attack_options *options, const lr_resources *resources,
                           lr_attack_result *result, lr_error *error);

#endif
