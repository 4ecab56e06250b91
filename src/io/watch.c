#include "io/watch.h"

#include "base/sizes.h"

#include <limits.h>
#include <stdlib.h>

enum { FILES_A_READ = 4 }; /* the traces, two texts and the key */

typedef struct {
    lr_source source;
    lr_source *inner;
    lr_watch watch;
    size_t next;
} watched_source;

lr_status lr_watch_add(lr_watch *watch, const char *path, const lr_file *file, lr_error *error)
{
    char real[PATH_MAX]; /* as the program may move to another folder */
    if (!watch || !file->stamp.is_set || !realpath(path, real)) {
        return LR_OK;
    }
    size_t count = watch->paths.count;
    if ((count & (count - 1)) == 0) { /* the room doubles at each power of two */
        lr_stamp *grown = reallocarray(watch->stamps, lr_max(2 * count, 1), sizeof *grown);
        if (!grown) {
            return LR_OUT_OF_MEMORY(error);
        }
        watch->stamps = grown;
    }
    watch->stamps[count] = file->stamp;
    return lr_paths_add(&watch->paths, real, error);
}

/* A file that was only removed has given its bytes, or still does. */
static lr_status check_files(const lr_watch *watch, size_t first, size_t count, lr_error *error)
{
    for (size_t i = first; i < first + count; i++) {
        size_t index = i % watch->paths.count;
        const char *path = watch->paths.items[index];
        struct stat facts;
        if (stat(path, &facts) == 0) {
            LR_TRY(lr_stamp_check(watch->stamps[index], &facts, path, error));
        }
    }
    return LR_OK;
}

static lr_status read_watched(lr_source *source, lr_range rows, lr_range columns, void *out,
                              lr_error *error)
{
    watched_source *self = (watched_source *)source;
    LR_TRY(self->inner->read(self->inner, rows, columns, out, error));
    source->infinities = self->inner->infinities; /* which a read may be the first to meet */
    size_t count = lr_min(self->watch.paths.count, FILES_A_READ);
    LR_TRY(check_files(&self->watch, self->next, count, error));
    self->next += count;
    return LR_OK;
}

static void close_watched(lr_source *source)
{
    watched_source *self = (watched_source *)source;
    lr_source_close(self->inner);
    lr_watch_free(&self->watch);
    free(self);
}

lr_status lr_watch_attach(lr_watch *watch, lr_source **source, lr_error *error)
{
    watched_source *self = malloc(sizeof *self);
    if (!self) {
        return LR_OUT_OF_MEMORY(error);
    }
    *self = (watched_source){**source, *source, *watch, 0};
    self->source.read = read_watched;
    self->source.close = close_watched;
    *watch = (lr_watch){0};
    *source = &self->source;
    return LR_OK;
}

const lr_source *lr_watched_source(const lr_source *source)
{
    return source->read == read_watched ? ((const watched_source *)source)->inner : NULL;
}

lr_status lr_set_check_unchanged(const lr_set *set, lr_error *error)
{
    const lr_source *source = set->traces;
    if (!source || source->read != read_watched) {
        return LR_OK;
    }
    const lr_watch *watch = &((const watched_source *)source)->watch;
    return check_files(watch, 0, watch->paths.count, error);
}

void lr_watch_free(lr_watch *watch)
{
    lr_paths_free(&watch->paths);
    free(watch->stamps);
    *watch = (lr_watch){0};
}
