/* Splits the lines of a text file into cells. */
#ifndef LR_IO_TEXT_ROWS_H
#define LR_IO_TEXT_ROWS_H

#include "io/text/cell.h"
#include "io/text/lines.h"

#include <csv.h>
#include <math.h>

/* Starts as all zeros, and may be filled many times. Its owner frees `cells`. */
typedef struct {
    lr_line line;
    size_t indent;    /* empty cells before the first that holds something */
    size_t count;     /* from that cell to the last that holds something; 0 after the last row */
    lr_cell *cells;   /* each of those; `starts` and `text` lie in the same allocation */
    uint32_t *starts; /* where each is in `text` */
    char *text;
    size_t room; /* in bytes */
} lr_row;

typedef struct {
    lr_lines lines;
    char separator; /* ' ' stands for any run of blanks */
    size_t margin;  /* so many cells at the start of each line are left out */
    struct csv_parser parser;
} lr_rows;

/* So many like rows of numbers are no titles. If the table's rows must all be alike, whatever
 * follows is either more of them or refused, and so need not be studied. */
enum { LR_SETTLED_ROWS = 32 };

/* Takes the separator that most of the first lines use. `is_even`: the table's rows are of one
 * length. Close `rows` even on failure. */
lr_status lr_rows_open(const lr_file *file, bool is_even, const lr_resources *resources,
                       lr_rows *rows, lr_error *error);

/* Skips rows of empty cells. A row is one line, even inside quotes. */
lr_status lr_rows_next(lr_rows *rows, lr_row *row, lr_error *error);

/* The first cell that is like "t7.csv"; else SIZE_MAX. */
size_t lr_row_file_column(const lr_row *row);

void lr_rows_close(lr_rows *rows);

/* A cell without its quotes and blanks. Columns count from the start of the line. */
static inline const char *lr_row_text(const lr_row *row, size_t column)
{
    size_t index = column - row->indent;
    return index < row->count ? row->text + row->starts[index] : "";
}

static inline lr_cell lr_row_cell(const lr_row *row, size_t column)
{
    size_t index = column - row->indent;
    return index < row->count ? row->cells[index] : (lr_cell){NAN, .kind = LR_CELL_BROKEN};
}

#endif
