/* Finds where a masked device leaks its shares, by scans of all pairs with the key. See lr_search.
 * `key` is the one in the options. */
#ifndef LR_JOBS_ATTACK_FIND_SHARES_H
#define LR_JOBS_ATTACK_FIND_SHARES_H

#include "jobs/search.h"

lr_status lr_find_shares(const lr_key *key, const lr_look *look, lr_prospect *prospects,
                         lr_error *error);

#endif
