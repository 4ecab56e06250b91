/* Finds a file of a series that repeats another, as one converted from the others does. */
#ifndef LR_IO_COPIES_H
#define LR_IO_COPIES_H

#include <leakrank/source.h>

typedef struct {
    uint64_t checksum; /* 0 if the first traces are too few or too plain to compare */
    size_t file;
} lr_file_start;

lr_status lr_file_start_read(lr_source *traces, size_t file, lr_file_start *start, lr_error *error);

/* Sorts the starts, one for each of the paths, and refuses two that are equal. */
lr_status lr_refuse_copies(lr_file_start *starts, char *const *paths, size_t count,
                           lr_error *error);

#endif
