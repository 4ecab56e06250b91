/* Reads lines that may be passwords: in bounded memory, past stdio, and wiping each after use. */
#ifndef CLI_SECRET_LINES_H
#define CLI_SECRET_LINES_H

#include <leakrank/base.h>

enum { LINE_BUFFER = 1 << 16 };

/* Without its end. Of a line that outgrows the buffer, only enough is kept to be refused. */
typedef struct {
    char *text; /* NULL after the last line */
    size_t size;
} secret_line;

/* Set the first three, and leave the rest zero. */
typedef struct {
    int descriptor;
    const char *name;
    const lr_resources *resources;
    bool return_ends_line; /* a carriage return does so even without a line feed */
    bool is_utf16;         /* by its byte-order mark */
    size_t number;         /* of the last line, from 1 */
    size_t wiped, next, end;
    bool ended, after_return;
    char buffer[LINE_BUFFER];
} secret_lines;

/* The line lasts until the next call. Standard output is flushed before any wait for input. */
lr_status secret_lines_next(secret_lines *lines, secret_line *line, lr_error *error);

/* Before the first line: fills `sample` with a reader of as many lines as the buffer holds. */
lr_status secret_lines_sample(secret_lines *lines, secret_lines *sample, lr_error *error);

void secret_lines_wipe(secret_lines *lines);

/* Also keeps the user's other processes from attaching to this one. */
void forbid_core_dumps(void);

#endif
