/* The lines of a text file without blank lines and comments, one at a time. */
#ifndef LR_IO_TEXT_LINES_H
#define LR_IO_TEXT_LINES_H

#include "io/file.h"

enum { LR_MAX_LINE_BYTES = 256 << 20, LR_LINE_SLACK = 80 };

typedef struct {
    const char *text; /* ends in NUL and lasts until the next line; NULL after the last */
    size_t length;
    size_t number; /* from 1, as in an editor */
    bool ended;    /* by a line break */
} lr_line;

typedef struct {
    lr_file file; /* not UTF-16, and without a byte-order mark */
    const lr_resources *resources;
    char *buffer;
    size_t room, begin, end; /* the buffer's size, and its unread part */
    size_t offset;           /* in the file, of what follows the buffer */
    size_t number;
    bool after_return;
} lr_lines;

/* UTF-16 needs its byte-order mark. Any other bytes pass as they are. Keeps `resources`. */
lr_status lr_lines_open(const lr_file *file, const lr_resources *resources, lr_lines *lines,
                        lr_error *error);

/* A line ends in LF, CRLF or CR. Comments start with #, %, // or Markdown's ```. */
lr_status lr_lines_next(lr_lines *lines, lr_line *line, lr_error *error);

/* The text up to the next CR or LF, even if it is empty or a comment. */
lr_status lr_lines_next_piece(lr_lines *lines, lr_line *line, lr_error *error);

/* What has been buffered of the lines to come. It ends in NUL, and LR_LINE_SLACK bytes after that
 * may be read. */
static inline const char *lr_lines_unread(const lr_lines *lines)
{
    const char *text = lines->buffer + lines->begin;
    return text + (lines->after_return && *text == '\n');
}

/* Passes over the first of those, whose `length` includes its LF. */
static inline void lr_lines_skip(lr_lines *lines, size_t length)
{
    lines->begin = (size_t)(lr_lines_unread(lines) - lines->buffer) + length;
    lines->after_return = false;
    lines->number++;
}

void lr_lines_rewind(lr_lines *lines);
void lr_lines_close(lr_lines *lines);

#endif
