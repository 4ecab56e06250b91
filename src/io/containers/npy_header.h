/* The header of NumPy's .npy format, versions 1 to 3. */
#ifndef LR_IO_CONTAINERS_NPY_HEADER_H
#define LR_IO_CONTAINERS_NPY_HEADER_H

#include "io/container.h"
#include "io/containers/archive.h"
#include "io/strided.h"

#define LR_NPY_MAGIC "\x93NUMPY"

/* Holds any header of a numeric array, short of its padding. */
enum { LR_NPY_HEAD_BYTES = 1024 };

typedef struct {
    lr_shape shape;
    lr_layout layout;
} lr_npy_header;

/* `head` is the start of a file of `file_size` bytes: all of it, or LR_NPY_HEAD_BYTES. A file that
 * is shorter or longer than its header says is refused. */
lr_status lr_npy_parse_header(const char *head, size_t file_size, const char *name,
                              lr_npy_header *header, lr_error *error);

lr_status lr_npy_read_header(const lr_file *file, lr_npy_header *header, lr_error *error);

lr_status lr_npy_read_member_header(lr_archive *archive, const lr_member *member, const char *name,
                                    lr_npy_header *header, lr_error *error);

/* For C order and native bytes. Returns the header's size. */
size_t lr_npy_format_header(lr_type type, lr_shape shape, char out[LR_NPY_HEAD_BYTES]);

#endif
