/* Where a list's lines have their counts, if they have any. */
#ifndef CLI_LIST_LAYOUT_H
#define CLI_LIST_LAYOUT_H

#include "secret_lines.h"

/* The first five are the values of --format, in their order. */
typedef enum {
    LIST_AUTO, /* plain or counted, as its first lines show */
    LIST_PLAIN,
    LIST_COUNT_FIRST,
    LIST_COUNT_LAST,
    LIST_RANKED,
    LIST_WORDS,
    LIST_DICTIONARY,
    LIST_LANGUAGE,
    LIST_SERIES,
    LIST_MONTHS,
} list_format;

typedef struct {
    list_format format;
    char separator; /* 0 unless it is counted */
} list_layout;

/* Settles what `layout->format` leaves open, from the start of the list. Refuses to guess. */
lr_status list_layout_find(secret_lines *lines, list_layout *layout, lr_error *error);

typedef enum {
    LINE_ENTRY,
    LINE_EMPTY,
    LINE_BAD,
    LINE_UNCLEAR_COUNT, /* such as 1.234 */
} line_kind;

/* Narrows the line to its entry, without the blanks around it. It may be rewritten in place. */
line_kind list_layout_split(list_layout layout, secret_line *line, double *count);

/* Whether the line looks like more than a password. */
bool has_columns(secret_line line);

#endif
