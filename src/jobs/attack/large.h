/* What an attack leaves out on a large table, and what its results take of the memory. */
#ifndef LR_JOBS_ATTACK_LARGE_H
#define LR_JOBS_ATTACK_LARGE_H

#include "jobs/attack/setups.h"

/* Whether the table is so large that the quick search keeps to CPA, templates and the repairs. */
bool lr_large_is_over_budget(const lr_set *set, const lr_target *target,
                             const lr_attack_options *options);

/* Gives the memory that the tables and the search's scores leave. Other targets take next to none.
 */
lr_status lr_large_reserve(const lr_setups *setups, const lr_attack_options *options,
                           const lr_resources *resources, lr_resources *rest, lr_error *error);

/* After the search and the gate: lists what was not tried, and fails a gate that this could fool.
 */
void lr_large_report(const lr_set *set, const lr_setups *setups, const lr_attack_options *options,
                     lr_attack_result *result);

#endif
