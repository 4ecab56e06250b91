/* What the readers that run in a child send back: a list of arrays, or one array's values. */
#ifndef LR_IO_CHILD_ARRAYS_H
#define LR_IO_CHILD_ARRAYS_H

#include "io/child.h"
#include "io/container.h"
#include "io/strided.h"

enum { LR_MAX_NAME_BYTES = 1024 };

lr_status lr_reply_array(lr_reply *reply, const char *name, lr_shape shape, size_t handle,
                         lr_error *error);

/* Adds the arrays that the child sends, until it ends. */
lr_status lr_child_list(lr_child *child, lr_container *container, lr_error *error);

/* Fills in the lengths of a layout. Refuses too many dimensions. */
lr_status lr_layout_set_shape(lr_layout *layout, lr_shape shape, lr_error *error);

/* Spools the rest of what the child sends, and opens it. */
lr_status lr_child_open_values(lr_child *child, lr_layout layout, lr_source **source,
                               lr_error *error);

/* Strings of hex, one a row. Start from zeros; without a `reply` they are only measured. */
typedef struct {
    lr_reply *reply;
    size_t count, width;
} lr_hex_rows;

/* Drops the NULs that pad `text`. */
lr_status lr_hex_rows_add(lr_hex_rows *rows, const char *text, size_t length, lr_error *error);

/* Adds the first `count` columns of `characters`, which is how MATLAB stores rows of text. */
lr_status lr_hex_rows_add_columns(lr_hex_rows *rows, lr_matrix characters, size_t count,
                                  lr_error *error);

#endif
