#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>

/* Messages quote file names and contents, which must not add lines or steer a terminal. */
static void keep_to_one_line(char *text)
{
    for (; *text; text++) {
        if ((unsigned char)*text < ' ' || *text == 0x7f) {
            *text = '?';
        }
    }
}

void lr_error_set(lr_error *error, const char *format, ...)
{
    if (!error) {
        return;
    }
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    keep_to_one_line(error->message);
}

void lr_error_prefix(lr_error *error, const char *format, ...)
{
    if (!error) {
        return;
    }
    lr_error cause = *error;
    char prefix[sizeof error->message / 2];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(prefix, sizeof prefix, format, arguments);
    va_end(arguments);
    lr_error_set(error, "%s: %s", prefix, cause.message);
}
