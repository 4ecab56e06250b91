/* The set-ups that the user may have meant: the cipher's other targets and direction, the usual
 * model, the first order, and the other readings of a table. */
#ifndef LR_JOBS_ATTACK_SETUPS_H
#define LR_JOBS_ATTACK_SETUPS_H

#include <leakrank/attack.h>

#include "jobs/attack/fold.h"
#include "jobs/cross_check.h"
#include "jobs/search.h"

typedef struct {
    size_t count;
    lr_setup items[LR_MOST_SETUPS];
    lr_table_reading readings[LR_MOST_SETUPS]; /* of the checks on a user's table */
    bool target_is_open;                       /* the options name none */
    bool swap_is_left_out; /* nothing shows which text is which, and only one way was tried */
    lr_target *fitted;     /* the one asked for, if the caller made it; it is freed with them */
    size_t target_count;
    lr_target *targets[LR_MOST_SETUPS]; /* that were made for the items */
} lr_setups;

/* Fits the target to the set, and lists the set-ups. They start as zeros; free them even if this
 * fails. Unless `folded` is NULL, keys that vary are folded, and the set-ups are to run on
 * lr_fold_searched(). */
lr_status lr_setups_list(const lr_set *set, const lr_target *asked,
                         const lr_attack_options *options, lr_folded_set *folded, lr_setups *setups,
                         lr_error *error);
void lr_setups_free(lr_setups *setups);

/* The options under which another job lists the set-ups, or lets CPA search them. */
lr_attack_options lr_search_like_attack(lr_range traces, lr_range samples, const lr_key *key,
                                        lr_signal_options signal, lr_search_effort effort);

/* Adds what the set-ups leave out, and the user could supply. The second adds only the rounds. */
void lr_setups_note_gaps(const lr_setups *setups, const lr_set *set, lr_search_log *log);
void lr_setups_note_missing_texts(const lr_setups *setups, const lr_set *set, lr_search_log *log);

/* After the search: the check that leaves the fewest bits, which are minus its strength. NULL if
 * none of them found a leak. */
const lr_setup *lr_setups_strongest_check(const lr_setups *setups);

#endif
