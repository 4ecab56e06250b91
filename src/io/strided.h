/* The source for any array that lies uncompressed in a file at regular distances. */
#ifndef LR_IO_STRIDED_H
#define LR_IO_STRIDED_H

#include <leakrank/source.h>

#include "io/file.h"

/* A line is a row, or a column if `column_major`. Its elements lie together. */
typedef struct {
    lr_type type;
    size_t rows, columns;
    size_t offset; /* of the first element */
    size_t stride; /* bytes from one line to the next; 0: no gaps */
    bool big_endian, column_major;
    /* Above 1, the rows are those of so many stacked tables, which column-major order interleaves.
     */
    size_t tables;
    lr_scale scale;
} lr_layout;

/* Whether its rows could be used in place, were the file in memory. */
bool lr_layout_is_native(const lr_file *file, lr_layout layout);

/* Refuses a file that is too short. The source has the file's name and outlives `file`. */
lr_status lr_strided_open(const lr_file *file, lr_layout layout, lr_source **source,
                          lr_error *error);

/* The file that `source` reads; NULL if it is another kind of source. */
const lr_file *lr_strided_file(const lr_source *source);

/* For a source that has such a file. */
lr_layout lr_strided_layout(const lr_source *source);

/* Likewise. The source takes over what lr_envelope_end() gave, and shows it; else NULL. */
void lr_strided_keep_envelope(lr_source *source, void *envelope);
const void *lr_strided_envelope(const lr_source *source);

#endif
