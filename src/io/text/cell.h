/* One cell of a text table: a number in any locale, or a name. */
#ifndef LR_IO_TEXT_CELL_H
#define LR_IO_TEXT_CELL_H

#include <leakrank/base.h>

typedef enum {
    LR_CELL_NUMBER,       /* also inf and nan */
    LR_CELL_OUT_OF_RANGE, /* would become 0 or infinite */
    LR_CELL_BROKEN,       /* stands where a value was meant: empty, NA, #NUM! or 1.5x */
    LR_CELL_WORD,
} lr_cell_kind;

typedef struct {
    double value; /* correctly rounded; NaN unless it is a number */
    lr_cell_kind kind;
    char mark;      /* its decimal point or comma, or 0 */
    bool whole;     /* written with digits alone, maybe after a sign */
    bool padded;    /* as 05 */
    bool may_group; /* as 1,234 or 1.234, where the mark could separate thousands */
} lr_cell;

void lr_cell_parse(const char *text, lr_cell *cell);

/* The same for a decimal number that more text may follow. Returns its length, or 0. */
size_t lr_cell_scan(const char *text, char separator, lr_cell *cell);

/* A short copy of a cell, for a message. Its line is 0 if there is none. */
typedef struct {
    size_t line;
    char text[40];
} lr_quote;

/* Does nothing if `quote` already holds a cell. */
void lr_quote_first(lr_quote *quote, const char *text, size_t line);

/* The name "pt[7]" has the stem "pt" and the ordinal 7. The name "pt" has LR_NO_ORDINAL. */
#define LR_NO_ORDINAL SIZE_MAX
lr_quote lr_name_stem(const char *name);
size_t lr_name_ordinal(const char *name);

#endif
