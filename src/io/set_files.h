/* Which files, of a folder or a command line, hold the traces, the texts and the key. */
#ifndef LR_IO_SET_FILES_H
#define LR_IO_SET_FILES_H

#include "io/paths.h"
#include "io/roles.h"

/* By role, each in natural order unless `as_given`. There is at least one for the traces. */
typedef struct {
    lr_paths of[LR_SET_ROLES];
    lr_paths values; /* at most one file, which names the texts and the key of all the traces */
    bool as_given;   /* the traces were listed, and have no numbers to sort by */
    bool in_hex;     /* the traces are an unbroken series that counts in hex, and are sorted so */
} lr_set_files;

/* Both start from all zeros, and leave `files` to be freed even on failure. */
lr_status lr_set_files_of_folder(const char *folder, lr_notes *notes, lr_set_files *files,
                                 lr_error *error);
lr_status lr_set_files_of_list(const char *const *paths, size_t count, lr_set_files *files,
                               lr_error *error);

typedef enum {
    LR_FILES_NONE,
    LR_FILES_PAIRED, /* one for each trace file, with the same numbers in its name */
    LR_FILES_SHARED, /* one for the whole set */
    LR_FILES_UNCLEAR,
} lr_pairing;

lr_pairing lr_set_files_pairing(const lr_set_files *files, lr_role role);

/* Refuses trace files that were sorted, but are no series or one with a gap. */
lr_status lr_set_files_check_order(const lr_set_files *files, lr_error *error);

/* Refuses trace files whose names differ only in a scope's channel. */
lr_status lr_set_files_check_channels(const lr_set_files *files, lr_error *error);

void lr_set_files_free(lr_set_files *files);

#endif
