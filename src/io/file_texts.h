/* Texts and keys that go with a trace file's name: in the name itself, or in a row of an index. */
#ifndef LR_IO_FILE_TEXTS_H
#define LR_IO_FILE_TEXTS_H

#include "io/set_part.h"
#include "io/text/index.h"

/* One role's column of an index. */
typedef struct {
    lr_index index;
    lr_source *source; /* NULL if there is none */
} lr_indexed;

/* Starts as all zeros, and must be closed even after a failure. The arrays go by role. */
typedef struct {
    lr_request request;
    const char *labels[LR_KEYS + 1]; /* the LABEL of an option's names:LABEL */
    lr_indexed given[LR_KEYS + 1], found[LR_KEYS + 1];
    bool noted[LR_KEYS + 1];
    lr_error question; /* if texts were seen whose roles are unclear */
} lr_file_texts;

/* Takes over those of the options' `paths` that go by file names, and sets them to NULL. The rows
 * of an index are taken in order unless the traces have `several_files`. */
lr_status lr_file_texts_open(lr_file_texts *self, lr_request request, bool several_files,
                             const char *paths[LR_SET_ROLES], lr_error *error);

/* Looks for an index in the folder of the traces, or beside it if no other folder is there. */
lr_status lr_file_texts_enter(lr_file_texts *self, const char *folder, lr_error *error);

/* Forgets that index. */
void lr_file_texts_leave(lr_file_texts *self);

/* Gives the part what the options name. Of the `vacant` roles, also fills those that it lacks. */
lr_status lr_file_texts_add(lr_file_texts *self, const char *path, const bool vacant[LR_SET_ROLES],
                            lr_set_part *part, lr_error *error);

void lr_file_texts_close(lr_file_texts *self);

#endif
