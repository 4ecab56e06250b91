/* Text and numbers in SVG and HTML, the same whatever the caller's locale. */
#ifndef LR_OUTPUT_HTML_MARKUP_H
#define LR_OUTPUT_HTML_MARKUP_H

#include <leakrank/base.h>

#include <locale.h>
#include <stdio.h>

/* Between these two, the calling thread prints numbers with a point and reads text as UTF-8. The
 * other functions here may be called only then. Pairs may nest. */
lr_status lr_markup_begin(locale_t *previous, lr_error *error);
void lr_markup_end(locale_t previous);

/* How many columns lr_markup_text() gives the whole text; a wide character takes two. */
size_t lr_markup_columns(const char *text);

/* Writes any bytes as an element's text or a quoted attribute. What is not printable UTF-8 becomes
 * U+FFFD. Text of more than `columns` is cut short with an ellipsis. */
void lr_markup_text(FILE *stream, const char *text, size_t columns);

#endif
