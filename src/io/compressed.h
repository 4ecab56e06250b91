/* Whole files that are compressed with gzip or bzip2. */
#ifndef LR_IO_COMPRESSED_H
#define LR_IO_COMPRESSED_H

#include "io/file.h"

/* By a file's first ten bytes or more. */
bool lr_is_compressed(const char *magic);

/* The length of `path` without a last .gz or .bz2. */
size_t lr_path_unpacked_length(const char *path);

/* Replaces such a file with a spool of its contents, of the same name. Refuses one that grows by
 * more than gzip can, plus `allowance` bytes, and one that holds a foreign format. */
lr_status lr_decompress(lr_file *file, size_t allowance, const lr_resources *resources,
                        lr_error *error);

#endif
