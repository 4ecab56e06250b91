/* Checks for slips that raise the rank of a table of scores without any error. */
#ifndef LR_JOBS_CHECKS_SCORES_H
#define LR_JOBS_CHECKS_SCORES_H

#include <leakrank/ranking.h>

/* Such as "s.npy, table 1", or the name alone where that is no batch. */
lr_sentence lr_name_table(const char *name, bool in_batch, size_t index);

/* Warns of scores that were ranked as the wrong kind, or against the wrong key. `results` has an
 * entry for each table. Ranks at most two more tables, and fails only if it is interrupted. */
lr_status lr_check_scores(const lr_keyed_tables *tables, const lr_ranked_table *results,
                          const lr_resources *resources, lr_sentence *warning, lr_error *error);

#endif
