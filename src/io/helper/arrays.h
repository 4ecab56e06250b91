/* What the HDF5 and MATLAB tasks share: the list of arrays, their layouts, and rows of hex. */
#ifndef LR_IO_HELPER_ARRAYS_H
#define LR_IO_HELPER_ARRAYS_H

#include "io/helper/reply.h"
#include "io/hex.h"

/* Sends an lr_listed_array. */
lr_status lr_reply_array(lr_reply *reply, const char *name, lr_shape shape, size_t handle,
                         lr_error *error);

/* Fills in the lengths of a layout. Refuses too many dimensions. */
lr_status lr_layout_set_shape(lr_layout *layout, lr_shape shape, lr_error *error);

/* Strings, one a row. Start from zeros; without a `reply` they are only measured. */
typedef struct {
    lr_reply *reply;
    lr_string_rows strings;
} lr_hex_rows;

/* As lr_string_rows_add(). */
lr_status lr_hex_rows_add(lr_hex_rows *rows, const char *text, size_t length, size_t size,
                          lr_error *error);

/* Adds the first `count` columns of `characters`, which is how MATLAB stores rows of text. */
lr_status lr_hex_rows_add_columns(lr_hex_rows *rows, lr_matrix characters, size_t count,
                                  lr_error *error);

#endif
