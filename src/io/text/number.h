/* Numbers in text, whatever the locale. */
#ifndef LR_IO_TEXT_NUMBER_H
#define LR_IO_TEXT_NUMBER_H

#include <leakrank/base.h>

typedef enum {
    LR_CELL_NUMBER,       /* also inf and nan */
    LR_CELL_OUT_OF_RANGE, /* would become 0 or infinite */
    LR_CELL_BROKEN,       /* stands where a number was meant: empty, NA, #NUM! or 1.5x */
    LR_CELL_WORD,
} lr_cell_kind;

typedef struct {
    lr_cell_kind kind;
    double value;   /* correctly rounded; NaN unless it is a number */
    char mark;      /* its decimal point or comma, or 0 */
    bool whole;     /* written with digits alone, maybe after a sign */
    bool padded;    /* as 05 */
    bool may_group; /* as 1,234 or 1.234, where the mark could part thousands */
} lr_number;

lr_number lr_number_parse(const char *cell);

/* A cell, for a message. Its line is 0 if there is none. */
typedef struct {
    size_t line;
    char text[40];
} lr_quoted_cell;

/* Does nothing if `quoted` already holds a cell. */
void lr_quote_first(lr_quoted_cell *quoted, const char *cell, size_t line);

/* How a file's numbers are written. Start from all zeros. */
typedef struct {
    lr_quoted_cell point, comma, padded;
    bool mark_is_decimal, has_unmarked;
} lr_number_style;

void lr_style_note(lr_number_style *style, const lr_number *number, const char *cell, size_t line);
void lr_style_merge(lr_number_style *style, const lr_number_style *later);

/* Refuses numbers that could be read in another way. The message does not name the file. */
lr_status lr_style_check(const lr_number_style *style, char separator, lr_error *error);

#endif
