/* The search, with an attack as its job. */
#ifndef LR_JOBS_ATTACK_SEARCHES_H
#define LR_JOBS_ATTACK_SEARCHES_H

#include "jobs/attack/setups.h"

/* Also combines the candidates' subkeys, if that is stronger than any one of them. */
lr_status lr_search_setups(const lr_set *set, const lr_attack_options *options, lr_setups *setups,
                           const lr_resources *resources, lr_attack_result *result,
                           const lr_setup **chosen, lr_error *error);

/* Only the stages are searched. */
lr_status lr_search_setup(const lr_set *set, const lr_attack_options *options, lr_setup *setup,
                          const lr_resources *resources, lr_attack_result *result, lr_error *error);

/* Swaps a later search's result for the earlier one, whose candidates stay in the log. */
lr_status lr_search_supersede(lr_attack_result *result, lr_attack_result *later, lr_error *error);

#endif
