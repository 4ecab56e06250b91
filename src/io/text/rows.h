/* A text file as rows of cells, one row at a time. */
#ifndef LR_IO_TEXT_ROWS_H
#define LR_IO_TEXT_ROWS_H

#include "io/text/lines.h"

#include <csv.h>

/* Lasts until the next row. Cells have lost their quotes and the blanks around them. */
typedef struct {
    lr_line line;      /* its text is NULL after the last row */
    size_t indent;     /* empty cells before the first that holds something */
    size_t count;      /* from that cell to the last that holds something; at least 1 */
    const char *cells; /* the first; lr_cell_after() gives the others */
} lr_row;

typedef struct {
    lr_lines lines;
    char separator; /* ' ' stands for any run of blanks */
    size_t margin;  /* so many cells at the start of each line are left out */
    struct csv_parser parser;
    char *cells;
    size_t room;
} lr_rows;

/* Takes the separator that most of the first lines with digits use. Keeps `resources`. */
lr_status lr_rows_open(const lr_file *file, const lr_resources *resources, lr_rows *rows,
                       lr_error *error);

/* Skips rows of empty cells. A row is one line, even inside quotes. */
lr_status lr_rows_next(lr_rows *rows, lr_row *row, lr_error *error);

void lr_rows_close(lr_rows *rows);

static inline const char *lr_cell_after(const char *cell)
{
    return cell + strlen(cell) + 1;
}

#endif
