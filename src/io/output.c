/* Outputs appear whole or not at all. */
#include <leakrank/formats.h>

#include "io/file.h"

#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
    char target[PATH_MAX]; /* with links followed */
    char folder[PATH_MAX];
    bool exists;
    struct stat old;
} destination;

static bool is_replaced(const destination *place)
{
    return !place->exists || S_ISREG(place->old.st_mode);
}

static lr_status find_destination(const char *path, destination *place, lr_error *error)
{
    place->exists = stat(path, &place->old) == 0;
    if (!place->exists && (errno != ENOENT || !*path)) {
        return LR_SYSTEM_FAIL(error, path);
    }
    if (place->exists && S_ISDIR(place->old.st_mode)) {
        return LR_FAIL(error, LR_IO_ERROR, "%s: is a folder, not a file", path);
    }
    if (!realpath(path, place->target)) {
        snprintf(place->target, sizeof place->target, "%s", path);
    }
    char copy[PATH_MAX];
    snprintf(place->folder, sizeof place->folder, "%s",
             dirname(memcpy(copy, place->target, sizeof copy)));
    if ((place->exists && access(path, W_OK) != 0) ||
        (is_replaced(place) && access(place->folder, W_OK | X_OK) != 0)) {
        return LR_FAIL(error, LR_IO_ERROR, "%s: cannot be written: %s", path, strerror(errno));
    }
    return LR_OK;
}

typedef struct {
    int descriptor;
    bool named;
    char name[PATH_MAX + 32];
} draft;

/* Where the file system allows, the temporary file has no name until it is whole, so that not even
 * a killed process leaves it behind. Naming it then takes /proc. */
static void open_draft(const destination *place, draft *file)
{
    unsigned long long tag = 0;
    if (getrandom(&tag, sizeof tag, 0) < 0) {
        return;
    }
    snprintf(file->name, sizeof file->name, "%s/.leakrank-%016llx", place->folder, tag);
    mode_t mode = place->exists ? place->old.st_mode & 0777 : 0666;
    if (access("/proc/self/fd", X_OK) == 0) {
        file->descriptor = open(place->folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, mode);
    }
    if (file->descriptor < 0) {
        file->descriptor = open(file->name, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, mode);
        file->named = file->descriptor >= 0;
    }
    if (file->descriptor >= 0 && place->exists) {
        fchmod(file->descriptor, mode); /* undoes the umask, where the file system has modes */
    }
}

static bool publish(draft *file, const destination *place)
{
    if (fsync(file->descriptor) != 0) {
        return false;
    }
    if (!file->named) {
        char link[64];
        snprintf(link, sizeof link, "/proc/self/fd/%d", file->descriptor);
        file->named = linkat(AT_FDCWD, link, AT_FDCWD, file->name, AT_SYMLINK_FOLLOW) == 0;
    }
    return file->named && rename(file->name, place->target) == 0;
}

lr_status lr_output_write(const char *path, lr_output_writer *writer, void *user, lr_error *error)
{
    destination place;
    LR_TRY(find_destination(path, &place, error));
    draft file = {.descriptor = -1};
    if (is_replaced(&place)) {
        open_draft(&place, &file);
    } else {
        file.descriptor = open(path, O_WRONLY | O_CLOEXEC);
    }
    FILE *stream = file.descriptor < 0 ? NULL : fdopen(file.descriptor, "wb");
    lr_status status = stream ? writer(user, stream, error) : LR_SYSTEM_FAIL(error, path);
    if (status == LR_OK && (fflush(stream) != 0 || ferror(stream) ||
                            (is_replaced(&place) && !publish(&file, &place)))) {
        status = LR_SYSTEM_FAIL(error, path);
    }
    if (stream) {
        fclose(stream);
    } else if (file.descriptor >= 0) {
        close(file.descriptor);
    }
    if (status != LR_OK && file.named) {
        unlink(file.name);
    }
    return status;
}

static lr_status check_differs(const char *path, const struct stat *output, const char *input,
                               lr_error *error)
{
    const char *array;
    char *file = lr_path_split(input, &array);
    if (!file) {
        return LR_OUT_OF_MEMORY(error);
    }
    bool same = lr_path_is_file(file, output);
    free(file);
    return same ? LR_FAIL(error, LR_BAD_INPUT, "%s: writing it would overwrite the input %s", path,
                          input)
                : LR_OK;
}

lr_status lr_output_check(const char *path, const char *const *inputs, size_t input_count,
                          lr_error *error)
{
    struct stat output;
    bool exists = stat(path, &output) == 0;
    for (size_t i = 0; i < input_count && exists; i++) {
        if (inputs[i]) {
            LR_TRY(check_differs(path, &output, inputs[i], error));
        }
    }
    destination place;
    return find_destination(path, &place, error);
}
