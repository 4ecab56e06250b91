/* Trace sets and arrays in files. A path may be FILE:NAME, for one array inside a container. */
#ifndef LEAKRANK_FORMATS_H
#define LEAKRANK_FORMATS_H

#include <leakrank/source.h>

LR_BEGIN_API

typedef struct {
    const char *const *traces; /* the files that make the set */
    size_t trace_file_count;
    const char *plaintexts, *ciphertexts; /* NULL: those inside the set, if it has any */
} lr_set_paths;

lr_status lr_set_open(const lr_set_paths *paths, const lr_resources *resources, lr_set *set,
                      lr_error *error);

/* Reads hex digits, or else the file of that name. A file of differing keys is refused. */
lr_status lr_key_read(const char *hex_or_path, lr_key *key, lr_error *error);

/* Writers fill a temporary file beside `path` and then rename it, so a failure loses nothing. */

/* Writes the arrays `traces`, `plaintexts`, `ciphertexts` and `key`, as far as the set has them. */
lr_status lr_set_write(const lr_set *set, const char *path, const lr_resources *resources,
                       lr_error *error);

/* Writes a C-ordered array as .npy. */
lr_status lr_array_write(const void *data, lr_type type, const size_t *shape, size_t dimensions,
                         const char *path, lr_error *error);

LR_END_API
#endif
