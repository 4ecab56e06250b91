/* Which columns of a text file make up which array, judged by its first rows. */
#ifndef LR_IO_TEXT_LAYOUT_H
#define LR_IO_TEXT_LAYOUT_H

#include "io/container.h"
#include "io/text/number.h"
#include "io/text/rows.h"

enum { LR_MAX_TEXT_PARTS = 64 };

typedef struct {
    lr_quoted_cell name;
    lr_range columns; /* empty cells count */
    bool holds_bytes;
} lr_text_part;

typedef struct {
    lr_text_part parts[LR_MAX_TEXT_PARTS]; /* from left to right */
    size_t part_count;
    size_t first_line;
    size_t width, width_line; /* cells in each row, and the line that shows it; 0: any number */
    size_t rows, rows_line;   /* likewise, if the file says how many there are */
    bool downwards;           /* each part is one column, which is one trace */
    bool has_time;
    size_t time_column;
} lr_text_layout;

/* Leaves `rows` at the start of the file. */
lr_status lr_text_find_layout(const lr_container *container, lr_rows *rows, lr_text_layout *layout,
                              lr_error *error);

#endif
