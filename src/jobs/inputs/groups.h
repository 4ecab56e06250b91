/* The groups of a fixed-versus-random test that has no labels. */
#ifndef LR_JOBS_INPUTS_GROUPS_H
#define LR_JOBS_INPUTS_GROUPS_H

#include <leakrank/source.h>

/* Group 0 has the fixed plaintext or the fixed key, and group 1 the others. `*groups` is NULL if
 * neither has such a value, or if they part the traces differently. The set must outlive it. */
lr_status lr_groups_of_fixed_value(const lr_set *set, lr_source **groups, lr_error *error);

#endif
