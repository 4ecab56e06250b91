#include "output.h"

#include <ctype.h>
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void set_error(lr_error *error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
}

static bool muted;

void mute_diagnostics(void)
{
    muted = true;
}

void print_diagnostic(const char *format, ...)
{
    if (muted) {
        return;
    }
    char line[sizeof(lr_gate)]; /* the longest is a failed gate's */
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    /* Quoted arguments must not add lines or steer the terminal. */
    for (char *letter = line; *letter; letter++) {
        if (iscntrl((unsigned char)*letter)) {
            *letter = '?';
        }
    }
    fprintf(stderr, "leakrank: %s\n", line);
}

lr_status output_flush(lr_error *error)
{
    if (fflush(stdout) != 0) {
        return FAIL(error, LR_IO_ERROR, "standard output: %s", strerror(errno));
    }
    return ferror(stdout) ? FAIL(error, LR_IO_ERROR, "standard output: a write failed") : LR_OK;
}
