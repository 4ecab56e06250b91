/* Errors, warnings, and numbers as text. */
#ifndef CLI_OUTPUT_H
#define CLI_OUTPUT_H

#include <leakrank/base.h>

#define TRY(call)                  \
    do {                           \
        lr_status tried_ = (call); \
        if (tried_ != LR_OK) {     \
            return tried_;         \
        }                          \
    } while (0)

#define FAIL(error, status, ...) (set_error(error, __VA_ARGS__), (status))
#define OUT_OF_MEMORY(error) FAIL(error, LR_NO_MEMORY, "out of memory")

__attribute__((format(printf, 2, 3))) void set_error(lr_error *error, const char *format, ...);

/* One line on standard error, after the program's name. */
__attribute__((format(printf, 1, 2))) void print_diagnostic(const char *format, ...);

/* Fails if anything that was printed on standard output did not get there. */
lr_status output_flush(lr_error *error);

/* Returned by value, so that it can stand in a call to printf. */
typedef struct {
    char text[160];
} short_text;

/* To one decimal, rounded so that a bound stays a bound. */
short_text format_down(double value);
short_text format_up(double value);

/* Lower case; up to 64 bytes. */
short_text format_hex(const uint8_t *bytes, size_t size);

/* The "s" of a plural. */
const char *plural(size_t count);

#endif
