/* What the writers of sets share. */
#ifndef LR_IO_SET_WRITE_H
#define LR_IO_SET_WRITE_H

#include "io/container.h"

enum { LR_SET_ARRAYS = 7 };

typedef struct {
    const char *name;
    lr_source *source;
    lr_shape shape;
    size_t size, size_read; /* bytes */
} lr_set_array;

typedef struct {
    const char *path;
    const lr_resources *resources;
    lr_set_array arrays[LR_SET_ARRAYS];
    size_t array_count;
    char *block;
    size_t block_size;
} lr_set_writer;

/* Puts the next `*size` bytes of an array that is not yet all read in the writer's block. */
lr_status lr_set_writer_read(lr_set_writer *writer, lr_set_array *array, size_t *size,
                             lr_error *error);

/* Each takes an lr_set_writer. */
lr_output_writer lr_npz_write, lr_hdf5_write;

/* Whether they are there, and are more than a column of 0 and 1, as ASCAD's classes are. */
bool lr_groups_are_labels(lr_source *groups);

#endif
