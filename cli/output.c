#include "output.h"

#include <ctype.h>
#include <errno.h>
#include <fenv.h>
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

void print_diagnostic(const char *format, ...)
{
    char line[2 * sizeof(lr_error)];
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

/* printf rounds in the current direction, and exactly. */
static short_text format_rounded(double value, int direction)
{
    short_text result;
    int usual = fegetround();
    fesetround(direction);
    snprintf(result.text, sizeof result.text, "%.1f", value == 0 ? 0 : value); /* never -0.0 */
    fesetround(usual);
    return result;
}

short_text format_down(double value)
{
    return format_rounded(value, FE_DOWNWARD);
}

short_text format_up(double value)
{
    return format_rounded(value, FE_UPWARD);
}

short_text format_hex(const uint8_t *bytes, size_t size)
{
    short_text result = {""};
    for (size_t i = 0; i < size && 2 * i + 2 < sizeof result.text; i++) {
        snprintf(result.text + 2 * i, 3, "%02x", bytes[i]);
    }
    return result;
}

const char *plural(size_t count)
{
    return count == 1 ? "" : "s";
}
