/* Which of a container's arrays are the traces, the texts, the key, the groups and the scores. */
#ifndef LR_IO_ROLES_H
#define LR_IO_ROLES_H

#include "io/container.h"

enum { LR_SET_ROLES = LR_GROUPS + 1 };

/* For messages, and the name of the role's option. */
const char *lr_role_name(lr_role role);

/* Where a usual name stands as a word, as in "attack_plaintexts" or "key2"; else {0, 0}. */
lr_range lr_role_word(const char *name, lr_role role);

/* In a file that was given for this role: the array of FILE:NAME, or else the one with a usual
 * name, or else the only one. Slashes part groups; FILE:GROUP narrows the search to one. */
lr_status lr_role_find(const lr_container *container, lr_role role, const lr_array **array,
                       lr_error *error);

/* The array with a usual name in the nearest group around `traces`; NULL if there is none. */
lr_status lr_role_find_beside(const lr_container *container, const lr_array *traces, lr_role role,
                              const lr_array **array, lr_error *error);

/* Whether this is a usual name for the role. */
bool lr_name_is_usual(const char *name, lr_role role);

/* Refuses all but a single table with something in it. */
lr_status lr_role_open(const lr_container *container, const lr_array *array, lr_role role,
                       lr_source **source, lr_error *error);

#endif
