/* The members of a zip archive, as files. */
#ifndef LR_IO_CONTAINERS_ARCHIVE_H
#define LR_IO_CONTAINERS_ARCHIVE_H

#include "io/checksum.h"

#include <zip.h>

typedef struct lr_archive lr_archive;

typedef struct {
    size_t index;
    const char *name; /* lives as long as the archive */
    size_t size;      /* when unpacked */
    uint32_t crc;
    bool stored; /* neither compressed nor encrypted */
} lr_member;

/* Keeps `file`. */
lr_status lr_archive_open(const lr_file *file, lr_archive **archive, lr_error *error);

size_t lr_archive_count(const lr_archive *archive);

lr_status lr_archive_member(lr_archive *archive, size_t index, lr_member *member, lr_error *error);

lr_status lr_archive_find(lr_archive *archive, const char *name, lr_member *member,
                          lr_error *error);

/* The first `size` bytes, without checking the CRC. `name` is for messages. */
lr_status lr_archive_peek(lr_archive *archive, const lr_member *member, const char *name,
                          size_t size, void *out, lr_error *error);

/* Checks the whole member's CRC. A stored one is then read in place; any other is unpacked once,
 * to a spool. The file outlives the archive. `array` is as for lr_file_crc(). */
lr_status lr_archive_extract(lr_archive *archive, const lr_member *member, const char *name,
                             lr_checked_array *array, const lr_resources *resources, lr_file *file,
                             lr_error *error);

/* Unpacks a member to the end of a spool, and checks its CRC. */
lr_status lr_archive_append(lr_archive *archive, const lr_member *member, const char *name,
                            const lr_resources *resources, lr_file *spool, lr_error *error);

void lr_archive_close(lr_archive *archive);

/* What a libzip source of this size answers to ZIP_SOURCE_STAT. */
zip_int64_t lr_archive_give_size(zip_stat_t *facts, size_t size);

#endif
