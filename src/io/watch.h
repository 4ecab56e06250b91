/* Remembers the files of a set, to notice a change to one that is no longer being read. */
#ifndef LR_IO_WATCH_H
#define LR_IO_WATCH_H

#include <leakrank/formats.h>

#include "io/file.h"
#include "io/paths.h"

/* All zeros is an empty list. */
typedef struct {
    lr_paths paths;
    lr_stamp *stamps;
} lr_watch;

/* `file` was just opened from `path`. `watch` may be NULL. */
lr_status lr_watch_add(lr_watch *watch, const char *path, const lr_file *file, lr_error *error);

/* Moves the list into a set's traces, for lr_set_check_unchanged(). Their every read then also
 * checks a few of the files. */
lr_status lr_watch_attach(lr_watch *watch, lr_source **source, lr_error *error);

/* The source that a watch was attached to; NULL if `source` has none. */
const lr_source *lr_watched_source(const lr_source *source);

void lr_watch_free(lr_watch *watch);

#endif
