/* A text file's cells in memory, and where the table lies among them. */
#ifndef LR_IO_TEXT_SHEET_H
#define LR_IO_TEXT_SHEET_H

#include "io/text/number.h"
#include "io/text/rows.h"

/* A row's first cells, which may turn out to be labels, are described one by one. */
enum { LR_LEADING_CELLS = 2 };

#define LR_NO_ORDINAL SIZE_MAX

typedef struct {
    lr_number number;
    lr_quoted_cell cell;
    size_t ordinal; /* the number that it ends in, as 7 in "byte 7"; else LR_NO_ORDINAL */
} lr_leading_cell;

/* Commas that may part thousands rather than cells. */
typedef struct {
    size_t cuts;
    size_t first_column; /* of the cell before the first cut */
    size_t wholes;       /* whole numbers beside a cut */
} lr_thousands;

typedef struct {
    size_t line, indent;
    size_t begin, count; /* of its values */
    size_t words, wholes;
    size_t byte_cells;        /* no numbers, and so no words either, as 2b or 2b7e1516 */
    size_t role_names;        /* as plaintext or pt_7 */
    size_t numbered_words;    /* as guess_7 */
    lr_quoted_cell misplaced; /* the first word that keeps those numbers from rising */
    size_t shape[2];          /* if the line is just two whole numbers; else zeros */
    lr_leading_cell leading[LR_LEADING_CELLS];
    lr_quoted_cell lone_number; /* if the line as a whole is like 1,234 */
    lr_thousands thousands;
    /* Of the other cells: */
    lr_number_style style;
    lr_quoted_cell fault; /* the first that is no number */
    size_t fault_column;
} lr_sheet_row;

typedef enum { LR_SHEET_SCORES, LR_SHEET_SAMPLES, LR_SHEET_BYTES } lr_sheet_kind;

typedef struct {
    lr_sheet_kind kind;
    char separator;
    lr_sheet_row *rows;
    double *values; /* NaN for a cell that is no number */
    size_t row_count, value_count;
} lr_sheet;

/* Scores are read whole; of the other kinds, enough rows to find the table. On failure, the sheet
 * must still be freed. */
lr_status lr_sheet_read(lr_rows *rows, lr_sheet_kind kind, lr_sheet *sheet, lr_error *error);

void lr_sheet_free(lr_sheet *sheet);

/* The number that a cell ends in, or LR_NO_ORDINAL. */
size_t lr_cell_ordinal(const char *cell);

/* A column's name up to its number, as "pt" of "pt[7]". */
lr_quoted_cell lr_cell_stem(const char *cell);

/* The table is the sheet without its first rows and the first cells of the others. */
typedef struct {
    const lr_sheet *sheet;
    const lr_sheet_row *first, *end;
    const lr_sheet_row *header, *shape; /* NULL if there is none */
    size_t labels;                      /* cells at the start of each row */
} lr_region;

/* The columns that are empty in every row. */
size_t lr_region_indent(lr_region table);

/* These refuse what could be read in another way. Their messages do not name the file. */

/* Leaves out titles, a header and a shape line. */
lr_status lr_sheet_skip_headings(const lr_sheet *sheet, lr_region *table, lr_error *error);

/* Also checks the commas. */
lr_status lr_sheet_find_labels(lr_region *table, lr_error *error);

/* Refuses numbers that seem to be cut at their own commas. */
lr_status lr_sheet_check_commas(lr_region table, lr_error *error);

/* Both steps, for a whole sheet; also refuses a cell that is no number. */
lr_status lr_sheet_find_table(const lr_sheet *sheet, lr_region *table, lr_error *error);

#endif
