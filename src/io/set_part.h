/* The arrays that one file brings to a set. */
#ifndef LR_IO_SET_PART_H
#define LR_IO_SET_PART_H

#include "io/roles.h"

/* By role. All but the traces may be NULL. */
typedef struct {
    lr_source *of[LR_SET_ROLES];
    lr_notes *notes;
    size_t planned_rows; /* of a capture that was stopped before it had them all; else 0 */
    bool is_upright;     /* the traces are known to lie in rows */
    bool has_timebase;   /* the file states a sampling interval, so a column of it is a trace */
} lr_set_part;

/* Opens the traces, and beside them each role that is `wanted`. On failure the part must still be
 * closed. */
lr_status lr_set_part_open(const char *path, lr_request request, const bool wanted[LR_SET_ROLES],
                           lr_set_part *part, lr_error *error);

/* The array of a file that was given for `request.role`. */
lr_status lr_set_part_open_given(const char *path, lr_request request, lr_source **source,
                                 lr_error *error);

/* Reads a text file that failed as bytes as a large table's decimal numbers. False unless they go
 * beyond bytes, as it could otherwise be hex. A single line becomes a column. */
bool lr_set_part_open_decimal(const char *path, lr_request request, lr_source **source);

/* The same, from a file that is open. */
lr_status lr_set_part_open_chosen(const lr_container *container, lr_source **source,
                                  lr_error *error);

/* Adds the `wanted` roles that the part lacks, as far as a file without traces names them. */
lr_status lr_set_part_add_named(const char *path, lr_request request,
                                const bool wanted[LR_SET_ROLES], lr_set_part *part,
                                lr_error *error);

/* Where ":A:B" starts at the end of an array's name, or NULL. Either number may be left out. */
const char *lr_name_columns(const char *name, lr_range *columns);

/* Texts or a key that are there but unusable stop only a job that needs them: for LR_BAD_INPUT,
 * they become a source whose every read gives the cause. Any other `status` is passed on. */
lr_status lr_set_part_defer(lr_set_part *part, lr_role role, lr_status status,
                            const lr_error *cause, lr_error *error);

/* Whether lr_set_part_defer() made it, so that its shape means nothing. */
bool lr_source_is_deferred(const lr_source *source);

void lr_set_part_close(lr_set_part *part);

#endif
