#include "io/file.h"

#include "base/sizes.h"
#include "io/spool.h"

#include <fcntl.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

static uint64_t nanoseconds(struct timespec time)
{
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

static lr_stamp stamp_of(const struct stat *facts)
{
    return (lr_stamp){true, facts->st_ino, facts->st_size, nanoseconds(facts->st_mtim),
                      nanoseconds(facts->st_ctim)};
}

lr_status lr_stamp_check(lr_stamp stamp, const struct stat *facts, const char *name,
                         lr_error *error)
{
    lr_stamp now = stamp_of(facts);
    /* Removing an open file changes its status, but not its bytes. */
    bool same = now.inode == stamp.inode && now.size == stamp.size &&
                now.modified == stamp.modified &&
                (now.changed == stamp.changed || facts->st_nlink == 0);
    return same ? LR_OK : LR_FAIL(error, LR_BAD_INPUT, "%s: changed while it was in use", name);
}

static lr_status pull_from_pipe(void *stream, void *out, size_t room, size_t *got, lr_error *error)
{
    const lr_file *input = stream;
    ssize_t count = read(input->descriptor, out, room);
    if (count < 0) {
        return errno == EINTR ? LR_FAIL(error, LR_INTERRUPTED, "interrupted")
                              : LR_SYSTEM_FAIL(error, input->name);
    }
    *got = (size_t)count;
    return LR_OK;
}

lr_status lr_file_open(const char *path, const lr_resources *resources, lr_file *file,
                       lr_error *error)
{
    *file = (lr_file){0};
    lr_file opened;
    LR_TRY(lr_file_adopt(open(path, O_RDONLY | O_CLOEXEC), path, (lr_range){0}, &opened, error));
    struct stat facts;
    lr_status status;
    if (fstat(opened.descriptor, &facts) != 0) {
        status = LR_SYSTEM_FAIL(error, path);
    } else if (S_ISREG(facts.st_mode)) {
        opened.stamp = stamp_of(&facts);
        opened.size = (size_t)facts.st_size;
        *file = opened;
        return LR_OK;
    } else if (S_ISFIFO(facts.st_mode)) {
        status = lr_spool(pull_from_pipe, &opened, path, resources, file, error);
    } else {
        status = LR_FAIL(error, LR_BAD_INPUT, "%s: is a %s, not a file", path,
                         S_ISDIR(facts.st_mode) ? "folder" : "device");
    }
    lr_file_close(&opened);
    return status;
}

lr_status lr_file_reopen(const char *path, const char *name, lr_stamp stamp, lr_file *file,
                         lr_error *error)
{
    /* A pipe that has taken the file's place must not block. */
    LR_TRY(lr_file_adopt(open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK), name,
                         (lr_range){0, (size_t)stamp.size}, file, error));
    file->stamp = stamp;
    lr_status status = lr_file_check(file, error);
    if (status != LR_OK) {
        lr_file_close(file);
    }
    return status;
}

lr_status lr_file_adopt(int descriptor, const char *name, lr_range bytes, lr_file *file,
                        lr_error *error)
{
    *file = (lr_file){0};
    if (descriptor < 0) {
        return LR_SYSTEM_FAIL(error, name);
    }
    char *copy = strdup(name);
    if (!copy) {
        close(descriptor);
        return LR_OUT_OF_MEMORY(error);
    }
    *file = (lr_file){copy, descriptor, bytes.begin, .size = lr_range_length(bytes)};
    return LR_OK;
}

lr_status lr_file_part(const lr_file *whole, const char *name, lr_range bytes, lr_file *part,
                       lr_error *error)
{
    lr_range absolute = {whole->start + bytes.begin, whole->start + bytes.end};
    LR_TRY(
        lr_file_adopt(fcntl(whole->descriptor, F_DUPFD_CLOEXEC, 0), name, absolute, part, error));
    part->stamp = whole->stamp;
    return LR_OK;
}

lr_status lr_file_check(const lr_file *file, lr_error *error)
{
    struct stat facts;
    if (!file->stamp.is_set) {
        return LR_OK;
    }
    return fstat(file->descriptor, &facts) == 0
               ? lr_stamp_check(file->stamp, &facts, file->name, error)
               : LR_SYSTEM_FAIL(error, file->name);
}

/* Linux sets a file's times before it writes to it, so a check after the read sees any write that
 * the read saw. */
lr_status lr_file_read(const lr_file *file, size_t offset, size_t size, void *out, lr_error *error)
{
    LR_TRY(lr_file_read_unchecked(file, offset, size, out, error));
    return lr_file_check(file, error);
}

lr_status lr_file_read_unchecked(const lr_file *file, size_t offset, size_t size, void *out,
                                 lr_error *error)
{
    if (lr_size_add(offset, size) > file->size) {
        return LR_FAIL(error, LR_BAD_INPUT, "%s: is cut short: it has %zu bytes, but needs %zu",
                       file->name, file->size, lr_size_add(offset, size));
    }
    for (size_t done = 0; done < size;) {
        ssize_t count = pread(file->descriptor, (char *)out + done, size - done,
                              (off_t)(file->start + offset + done));
        if (count > 0) {
            done += (size_t)count;
        } else if (count == 0 || errno != EINTR) {
            return LR_FAIL(error, LR_IO_ERROR, "%s: cannot read byte %zu: %s", file->name,
                           offset + done,
                           count ? strerror(errno) : "the file shrank while it was in use");
        }
    }
    return LR_OK;
}

bool lr_file_is_on_disk(const lr_file *file)
{
    struct stat facts;
    return fstat(file->descriptor, &facts) == 0 && facts.st_nlink > 0 &&
           file->size == (size_t)facts.st_size;
}

bool lr_file_is_cached(const lr_file *file, size_t offset)
{
    char byte;
    struct iovec place = {&byte, 1};
    return preadv2(file->descriptor, &place, 1, (off_t)(file->start + offset), RWF_NOWAIT) >= 0 ||
           errno != EAGAIN;
}

void lr_file_prefetch(const lr_file *file, size_t offset, size_t size)
{
    posix_fadvise(file->descriptor, (off_t)(file->start + offset), (off_t)size,
                  POSIX_FADV_WILLNEED);
}

void lr_file_close(lr_file *file)
{
    if (file->name) {
        close(file->descriptor);
        free(file->name);
    }
    *file = (lr_file){0};
}

char *lr_path_split(const char *path, const char **array)
{
    *array = NULL;
    char *file = strdup(path);
    if (!file || !strchr(file, ':') || access(file, F_OK) == 0) {
        return file;
    }
    for (char *colon; (colon = strrchr(file, ':'));) {
        *colon = '\0';
        if (access(file, F_OK) == 0) {
            *array = path + (colon - file) + 1;
            return file;
        }
    }
    return memcpy(file, path, strlen(path) + 1);
}

bool lr_path_exists(const char *path)
{
    const char *array;
    free(lr_path_split(path, &array));
    return array || access(path, F_OK) == 0 || errno == EACCES;
}

bool lr_path_is_file(const char *path, const struct stat *file)
{
    struct stat facts;
    return stat(path, &facts) == 0 && facts.st_dev == file->st_dev && facts.st_ino == file->st_ino;
}

bool lr_path_has_extension(const char *path, const char *extension)
{
    const char *dot = strrchr(path, '.');
    return dot && strcasecmp(dot, extension) == 0;
}
