/* Open files, and parts of them, that are read at any position. */
#ifndef LR_IO_FILE_H
#define LR_IO_FILE_H

#include "base/error.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

/* What tells a file from its later self. The time of the last change of status counts too, as a
 * program can set that of the contents back. */
typedef struct {
    bool is_set;
    ino_t inode;
    off_t size;
    uint64_t modified, changed; /* nanoseconds */
} lr_stamp;

/* Fails with "name: changed while it was in use" unless `facts` fit the stamp. */
lr_status lr_stamp_check(lr_stamp stamp, const struct stat *facts, const char *name,
                         lr_error *error);

/* Owns its descriptor and its name. All zeros is a closed file. */
typedef struct {
    char *name; /* for messages */
    int descriptor;
    size_t start, size; /* the part that this stands for; offsets count from `start` */
    lr_stamp stamp;     /* of the whole file when it was opened; a spool has none */
} lr_file;

/* Fails with "name: what errno says". */
#define LR_SYSTEM_FAIL(error, name) LR_FAIL(error, LR_IO_ERROR, "%s: %s", name, strerror(errno))

/* A pipe is spooled first. */
lr_status lr_file_open(const char *path, const lr_resources *resources, lr_file *file,
                       lr_error *error);

/* Opens the whole of a file again, and refuses it if it has changed since `stamp`. */
lr_status lr_file_reopen(const char *path, const char *name, lr_stamp stamp, lr_file *file,
                         lr_error *error);

/* Takes over `descriptor` even on failure; if it is negative, reports errno. */
lr_status lr_file_adopt(int descriptor, const char *name, lr_range bytes, lr_file *file,
                        lr_error *error);

/* A part of `whole` that stays open after `whole` is closed. */
lr_status lr_file_part(const lr_file *whole, const char *name, lr_range bytes, lr_file *part,
                       lr_error *error);

/* Reads all `size` bytes, as they were when the file was opened, or fails. */
lr_status lr_file_read(const lr_file *file, size_t offset, size_t size, void *out, lr_error *error);

/* Its two halves, so that many small reads need only one check, after the last. */
lr_status lr_file_read_unchecked(const lr_file *file, size_t offset, size_t size, void *out,
                                 lr_error *error);
lr_status lr_file_check(const lr_file *file, lr_error *error);

/* Whether it is the whole of a file that has a name, rather than a part or a spool. */
bool lr_file_is_on_disk(const lr_file *file);

/* False only if the byte is known to need a read from the disk. */
bool lr_file_is_cached(const lr_file *file, size_t offset);

/* Starts to read these bytes from the disk, and no others, without waiting for them. */
void lr_file_prefetch(const lr_file *file, size_t offset, size_t size);

void lr_file_close(lr_file *file);

/* Of FILE:NAME, returns a copy of FILE (NULL without memory) and points `array` at NAME. A file
 * whose own name has a colon comes first; then, or if no FILE exists, `array` is NULL. */
char *lr_path_split(const char *path, const char **array);

/* Whether FILE, or the FILE of FILE:NAME, may be there. */
bool lr_path_exists(const char *path);

/* Whether `path` leads to that file. */
bool lr_path_is_file(const char *path, const struct stat *file);

bool lr_path_has_extension(const char *path, const char *extension);

#endif
