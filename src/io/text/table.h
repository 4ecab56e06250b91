/* The reader of text tables, for traces, texts, keys and scores.
 *
 * Opening summarises the first rows (the head), and finds from them where the values lie among
 * titles and headers (headings.c). The rows are then read from the start, one at a time.
 * Whatever could be read in two ways is refused, with the line and the fix: both decimal marks
 * in one file, a mark that may separate thousands, numbers that seem cut at their own commas
 * (commas.c), or a first row or column that counts like a header without other signs of one. */
#ifndef LR_IO_TEXT_TABLE_H
#define LR_IO_TEXT_TABLE_H

#include "io/text/rows.h"
#include "io/text/units.h"
#include "io/text_roles.h"

/* Rows of scores may differ in length, so their head is the whole file. */
typedef enum { LR_TEXT_SAMPLES, LR_TEXT_BYTES, LR_TEXT_SCORES } lr_text_kind;

/* Signs that a row's commas stand inside its numbers. commas.c explains them. */
typedef struct {
    bool all_decimal;
    size_t pairs, peaks, valleys;
    size_t cuts, cut_wholes, first_cut_column;
    lr_quote first_cut;
} lr_comma_signs;

enum { LR_OUTER_CELLS = 64 }; /* room for labels, a key, both texts and some samples */

/* -1 unless it is one of 0 to 255, in any notation. */
static inline int16_t lr_cell_byte(lr_cell cell)
{
    return (int16_t)(cell.value >= 0 && cell.value <= UINT8_MAX && cell.value == (int)cell.value
                         ? cell.value
                         : -1);
}

typedef struct {
    size_t line, indent, count;
    lr_cell lead[2]; /* the first two cells, which may be labels */
    lr_quote lead_texts[2];
    size_t ordinal;                                  /* of the first cell */
    size_t words, numbered_words, wholes, hex_cells; /* how many cells are such */
    size_t counting; /* the length of 0,1,2... or 1,2,3..., if that is all after a first word */
    bool has_padded, names_bytes; /* a cell is like 05, or like "plaintext" or "pt_7" */
    size_t shape[2];              /* if the line is just two whole numbers; else zeros */
    lr_comma_signs commas;
    size_t text_count, text_columns[LR_MAX_UNNAMED_TEXTS]; /* cells that are a whole text in hex */
    int16_t
        outer[2][LR_OUTER_CELLS]; /* lr_cell_byte() of the first cells, and of the last backwards */
} lr_row_summary;

typedef struct {
    lr_text_kind kind;
    lr_rows rows;
    lr_row_summary *head, *end;
    const lr_row_summary *header, *first; /* the last title or NULL, and the first row of values */
    lr_row names, row;                    /* the cells of the header, and of the latest row */
    lr_column_titles titles;
    size_t indent, labels;              /* empty columns, and then columns of labels */
    size_t shape[2], shape_line;        /* the rows and columns that the file announces, or 0 */
    size_t count;                       /* of the rows of values that have been read */
    lr_quote point, comma, padded;      /* the first numbers like 0.5, like 0,5 and like 05 */
    bool mark_is_decimal, has_unmarked; /* one's mark is not for thousands; one has no mark */
} lr_text_table;

/* Close the table even on failure. Keeps `resources`. */
lr_status lr_text_table_open(const lr_file *file, lr_text_kind kind, const lr_resources *resources,
                             lr_text_table *table, lr_error *error);

/* Sets `indent` and `labels`, for a table that is a single array. */
lr_status lr_text_table_find_labels(lr_text_table *table, lr_error *error);

/* Fills `table->row`. After the last row its count is 0, and the table as a whole is checked. */
lr_status lr_text_table_next(lr_text_table *table, lr_error *error);

/* Reads numbers from `table->row`, and refuses any other cell. */
lr_status lr_text_table_read(lr_text_table *table, lr_range columns, double *out, lr_error *error);

typedef struct {
    const char *line, *last; /* among the unread lines; and its last number */
    size_t length;           /* with its LF; 0 if it is not plain */
    size_t last_length;
    double label; /* the number before the values */
} lr_plain_row;

/* A shortcut that changes nothing. `row->line` is plain if it is `width` bare numbers, of which
 * those from `begin` on are values in a style already seen. Those are written to `out`. */
void lr_text_table_peek(const lr_text_table *table, size_t begin, size_t width, double *out,
                        lr_plain_row *row);

/* Counts the next line as read, without filling `table->row`. */
static inline void lr_text_table_skip(lr_text_table *table, size_t length)
{
    lr_lines_skip(&table->rows.lines, length);
    table->count++;
}

void lr_text_table_close(lr_text_table *table);

/* Fails with "FILE: line N" and then the format. */
#define LR_REFUSE_LINE(table, line, error, format, ...)                                      \
    LR_FAIL(error, LR_BAD_INPUT, "%s: line %zu" format, (table)->rows.lines.file.name, line, \
            __VA_ARGS__)

/* Parts of the above, in headings.c and commas.c. */
lr_status lr_skip_headings(lr_text_table *table, lr_error *error);
lr_status lr_check_column_order(const lr_text_table *table, lr_range columns, lr_error *error);
lr_comma_signs lr_find_comma_signs(const lr_row *row, size_t wholes);
lr_status lr_check_commas(const lr_text_table *table, lr_error *error);

#endif
