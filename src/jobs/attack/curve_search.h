/* The parts of a curve that take further searches, on fewer traces. */
#ifndef LR_JOBS_ATTACK_CURVE_SEARCH_H
#define LR_JOBS_ATTACK_CURVE_SEARCH_H

#include "jobs/attack/setups.h"

/* If so, the search on all the traces gives only the last point. */
bool lr_curve_is_point_by_point(const lr_attack_options *options, const lr_setups *setups);

/* `result` is that search's, and `untried` has the set-ups as they were before it. */
lr_status lr_complete_curve(const lr_set *set, const lr_attack_options *options,
                            const lr_setups *untried, const lr_setup *chosen,
                            const lr_resources *resources, lr_attack_result *result,
                            lr_error *error);

#endif
