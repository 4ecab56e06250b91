#include "io/spool.h"

#include "base/parallel.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { PIECE_BYTES = 256 * 1024 };

static const char *spool_folder(void)
{
    const char *folder = getenv("TMPDIR");
    return folder && *folder ? folder : "/var/tmp";
}

static lr_status cannot_spool(const char *name, lr_error *error)
{
    lr_error_set(error, "%s: cannot keep a temporary copy in %s (TMPDIR moves it): %s", name,
                 spool_folder(), strerror(errno));
    return LR_IO_ERROR;
}

lr_status lr_spool_append(lr_file *file, const void *bytes, size_t size, lr_error *error)
{
    for (size_t done = 0; done < size;) {
        ssize_t count = write(file->descriptor, (const char *)bytes + done, size - done);
        if (count >= 0) {
            done += (size_t)count;
        } else if (errno != EINTR) {
            return cannot_spool(file->name, error);
        }
    }
    file->size += size;
    return LR_OK;
}

static lr_status copy_stream(lr_pull *pull, void *stream, const lr_resources *resources,
                             char *piece, lr_file *file, lr_error *error)
{
    for (size_t got = 1; got > 0;) {
        LR_TRY(lr_poll(resources, error));
        LR_TRY(pull(stream, piece, PIECE_BYTES, &got, error));
        LR_TRY(lr_spool_append(file, piece, got, error));
    }
    return LR_OK;
}

lr_status lr_spool_append_stream(lr_pull *pull, void *stream, const lr_resources *resources,
                                 lr_file *file, lr_error *error)
{
    char *piece = malloc(PIECE_BYTES);
    lr_status status =
        piece ? copy_stream(pull, stream, resources, piece, file, error) : LR_OUT_OF_MEMORY(error);
    free(piece);
    return status;
}

lr_status lr_spool_create(const char *name, lr_file *file, lr_error *error)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/leakrank-XXXXXX", spool_folder());
    int descriptor = mkostemp(path, O_CLOEXEC);
    if (descriptor < 0) {
        return cannot_spool(name, error);
    }
    unlink(path);
    return lr_file_adopt(descriptor, name, (lr_range){0}, file, error);
}

/* A set keeps up to 1,024 spools open, so these take at most 64 MiB. */
lr_status lr_spool_create_for(size_t size, const char *name, lr_file *file, lr_error *error)
{
    enum { SMALL_BYTES = 64 << 10 };
    return size > SMALL_BYTES ? lr_spool_create(name, file, error)
                              : lr_file_adopt(memfd_create("leakrank", MFD_CLOEXEC), name,
                                              (lr_range){0}, file, error);
}

lr_status lr_spool(lr_pull *pull, void *stream, const char *name, const lr_resources *resources,
                   lr_file *file, lr_error *error)
{
    LR_TRY(lr_spool_create(name, file, error));
    lr_status status = lr_spool_append_stream(pull, stream, resources, file, error);
    if (status != LR_OK) {
        lr_file_close(file);
    }
    return status;
}
