/* Writing the one line of an lr_error, and passing a failure up. */
#ifndef LR_BASE_ERROR_H
#define LR_BASE_ERROR_H

#include <leakrank/base.h>

__attribute__((format(printf, 2, 3))) void lr_error_set(lr_error *error, const char *format, ...);

/* Puts "prefix: " before the message, to name the file that a lower layer does not know. */
__attribute__((format(printf, 2, 3))) void lr_error_prefix(lr_error *error, const char *format,
                                                           ...);

/* A macro, so that static analysis sees which status comes back. */
#define LR_FAIL(error, status, ...) (lr_error_set(error, __VA_ARGS__), (status))

#define LR_OUT_OF_MEMORY(error) LR_FAIL(error, LR_NO_MEMORY, "the system is out of memory")

/* Returns from the calling function if `call` fails. */
#define LR_TRY(call)               \
    do {                           \
        lr_status tried_ = (call); \
        if (tried_ != LR_OK) {     \
            return tried_;         \
        }                          \
    } while (0)

#endif
