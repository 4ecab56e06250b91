/* A zarr store: named strings of bytes, which are the files of a folder or the members of a zip. */
#ifndef LR_IO_ZARR_STORE_H
#define LR_IO_ZARR_STORE_H

#include "io/container.h"
#include "io/containers/archive.h"

#include <limits.h>

typedef struct {
    lr_archive *archive; /* NULL for a folder, whose path is the name of the container's file */
    lr_member *members;  /* by name, without those that a later one replaces */
    size_t member_count;
} lr_zarr_store;

/* Takes over the archive, even on failure. The store must then still be closed. */
lr_status lr_zarr_store_of_zip(lr_archive *archive, lr_zarr_store *store, lr_error *error);

/* The path, or ZIP:KEY for messages. */
typedef struct {
    char text[PATH_MAX];
} lr_zarr_path;

lr_zarr_path lr_zarr_path_of(const char *store_name, bool is_zip, const char *key);

/* Opens the bytes of `key`, of which there may be at most `most`. If there is no such key, `file`
 * is closed. A zip's compressed member is appended to `spool`, if that is given, and `file` is then
 * a part of it. */
lr_status lr_zarr_store_open(const lr_zarr_store *store, const lr_container *container,
                             const char *key, size_t most, lr_file *spool, lr_file *file,
                             lr_error *error);

/* Whether the key is a compressed member. */
bool lr_zarr_store_unpacks(const lr_zarr_store *store, const char *key);

void lr_zarr_store_close(lr_zarr_store *store);

#endif
