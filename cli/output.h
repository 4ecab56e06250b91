/* Errors and diagnostics. */
#ifndef CLI_OUTPUT_H
#define CLI_OUTPUT_H

#include <leakrank/verdict.h>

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

/* For a process that another speaks for. */
void mute_diagnostics(void);

/* Fails if anything that was printed on standard output did not get there. */
lr_status output_flush(lr_error *error);

#endif
