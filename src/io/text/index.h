/* An index is a table of texts in which each row also names its trace file. */
#ifndef LR_IO_TEXT_INDEX_H
#define LR_IO_TEXT_INDEX_H

#include "io/file.h"

typedef struct lr_index_entry lr_index_entry;

/* All zeros lists nothing. */
typedef struct {
    char *path;
    lr_index_entry *entries;
    size_t count;
} lr_index;

/* Reads the names. Any other kind of file lists nothing. Close the index even on failure. */
lr_status lr_index_open(const char *path, const lr_resources *resources, lr_index *index,
                        lr_error *error);

/* The row of a trace file, by its name without folders and without .gz or .bz2. Refuses a file that
 * is not listed, one that is listed twice, and a second file of the same name. */
lr_status lr_index_take(lr_index *index, const char *trace_file, size_t *row, lr_error *error);

/* For a table whose rows meet several files by position. Refuses it if a column numbers or names
 * the rows, and does not rise as the files do. */
lr_status lr_index_check_order(const char *path, const lr_resources *resources, lr_error *error);

void lr_index_close(lr_index *index);

#endif
