/* Which columns of a text table make up which array of a set. */
#ifndef LR_IO_TEXT_COLUMNS_H
#define LR_IO_TEXT_COLUMNS_H

#include "io/container.h"
#include "io/text/table.h"

enum { LR_MAX_TEXT_ARRAYS = 64 };

typedef struct {
    lr_quote name;
    lr_range columns;
    bool holds_bytes;
} lr_text_array;

typedef struct {
    lr_text_array arrays[LR_MAX_TEXT_ARRAYS];
    size_t count;
    size_t width, width_line; /* cells in each row, and the line that shows it; 0: any number */
    bool downwards;           /* each array is one column, which is one trace */
    bool has_time;            /* in the column before the first array */
    size_t unsettled;         /* texts of which none is known to be the plaintext */
} lr_text_columns;

/* The table must be at its first row, and `columns` all zeros. */
lr_status lr_text_find_columns(const lr_container *container, lr_text_table *table,
                               lr_text_columns *columns, lr_error *error);

/* A part of that, in unnamed.c. It finds no arrays in a table without such texts, and
 * takes one that is `found` already for the samples. */
lr_status lr_text_find_unnamed(const lr_container *container, const lr_text_table *table,
                               lr_text_columns *found, lr_error *error);

#endif
