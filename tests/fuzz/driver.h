/* Gives bytes to one of our parsers, and aborts if it breaks a promise. */
#ifndef TESTS_FUZZ_DRIVER_H
#define TESTS_FUZZ_DRIVER_H

#include "io/text_roles.h"

typedef struct fuzz_target fuzz_target;
struct fuzz_target {
    const char *name;
    lr_status (*parse)(const fuzz_target *target, const uint8_t *bytes, size_t size,
                       lr_error *error);
    const char *file_name;
    const lr_format *format; /* other formats' files are left to their own targets */
    lr_role role;
};

/* With a cipher that a fuzzer can satisfy: the first bytes of key, plaintext and ciphertext add up.
 */
extern const lr_text_clues fuzz_clues;

const fuzz_target *fuzz_find_target(const char *name);

/* Whether the bytes were accepted. */
bool fuzz_run(const fuzz_target *target, const uint8_t *bytes, size_t size);

void fuzz_require(bool holds, const char *promise);

/* In a scratch folder that goes when the program ends. Lasts until the next call. */
const char *fuzz_path(const fuzz_target *target);

/* Returns fuzz_path(). */
const char *fuzz_save(const fuzz_target *target, const uint8_t *bytes, size_t size);

/* Reads every array of the file, and fails if any does. */
lr_status fuzz_read_arrays(const char *path, lr_role role, lr_error *error);

/* The same, with a limit on memory. */
lr_status fuzz_read_arrays_within(const char *path, lr_role role, size_t memory, lr_error *error);

/* The meter's targets, in passwords.c. */
typedef lr_status fuzz_parser(const fuzz_target *target, const uint8_t *bytes, size_t size,
                              lr_error *error);
fuzz_parser fuzz_password_model, fuzz_banned, fuzz_password;

#endif
