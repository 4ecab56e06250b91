/* A text file's cells in memory, and where the table lies among them. */
#ifndef LR_FORMATS_SHEET_H
#define LR_FORMATS_SHEET_H

#include "formats/file.h"
#include "formats/text_number.h"

/* A row's first cells, which may turn out to be labels, are described one by one. */
enum { LR_LEADING_CELLS = 2 };

#define LR_NO_ORDINAL SIZE_MAX

typedef struct {
    lr_number number;
    lr_quoted_cell cell;
    size_t ordinal; /* the number that it ends in, as 7 in "byte 7"; else LR_NO_ORDINAL */
} lr_leading_cell;

typedef struct {
    size_t line, indent;
    size_t begin, count; /* of its values */
    size_t words, wholes;
    size_t numbered_words;    /* as guess_7 */
    lr_quoted_cell misplaced; /* the first word that keeps those numbers from rising */
    size_t shape[2];          /* if the line is just two whole numbers; else zeros */
    lr_leading_cell leading[LR_LEADING_CELLS];
    lr_quoted_cell lone_number; /* if the line as a whole is like 1,234 */
    /* Of the other cells: */
    lr_number_style style;
    lr_quoted_cell fault; /* the first that is no number */
    size_t fault_column;
} lr_sheet_row;

typedef struct {
    char separator;
    lr_sheet_row *rows;
    double *values; /* NaN for a cell that is no number */
    size_t row_count, value_count;
} lr_sheet;

/* On failure, the sheet must still be freed. */
lr_status lr_sheet_read(const lr_file *file, const lr_resources *resources, lr_sheet *sheet,
                        lr_error *error);

void lr_sheet_free(lr_sheet *sheet);

/* The table is the sheet without its first rows and the first cells of the others. */
typedef struct {
    size_t rows, cells;
} lr_margins;

/* Refuses a table that has a cell that is no number, or that could be read in another way. The
 * message does not name the file. */
lr_status lr_sheet_find_table(const lr_sheet *sheet, lr_margins *margins, lr_error *error);

#endif
