/* The survey with the key, as the attack's search calls it. See lr_search for both functions.
 * `key` is the one in the options. */
#ifndef LR_JOBS_ATTACK_PROSPECTS_H
#define LR_JOBS_ATTACK_PROSPECTS_H

#include "jobs/search.h"

lr_status lr_find_prospects(const lr_key *key, const lr_look *look, lr_prospect *prospects,
                            lr_error *error);

lr_status lr_confirm_prospect(const lr_key *key, const lr_setup *setup, const lr_view *view,
                              const lr_resources *resources, double *evidence, lr_error *error);

#endif
