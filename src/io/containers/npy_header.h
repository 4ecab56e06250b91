/* The header of NumPy's .npy format, versions 1 to 3. */
#ifndef LR_IO_CONTAINERS_NPY_HEADER_H
#define LR_IO_CONTAINERS_NPY_HEADER_H

#include "io/container.h"
#include "io/containers/archive.h"
#include "io/strided.h"

#define LR_NPY_MAGIC "\x93NUMPY"

/* Holds any header with so many fields, short of its padding. */
enum { LR_NPY_HEAD_BYTES = 4096, LR_NPY_MAX_FIELDS = 32 };

/* A field of a structured type; or else the whole item, without a name. */
typedef struct {
    char name[64], descr[32];
    char kind; /* 'S' or 'U' for strings, 'V' for plain bytes, '?' if unreadable, else 0 */
    lr_type type;
    bool big_endian;
    size_t offset, size, count; /* it has `count` elements of `size` bytes */
} lr_npy_field;

typedef struct {
    lr_shape shape;
    lr_layout layout; /* has no columns unless the items are plain numbers */
    size_t item_size, field_count;
    lr_npy_field fields[LR_NPY_MAX_FIELDS];
} lr_npy_header;

/* `head` is the start of a file of `file_size` bytes: all of it, or LR_NPY_HEAD_BYTES. A file that
 * is shorter or longer than its header says is refused. */
lr_status lr_npy_parse_header(const char *head, size_t file_size, const char *name,
                              lr_npy_header *header, lr_error *error);

/* Fills in a field from its `descr`, such as "<i2". The error names no file. */
lr_status lr_npy_parse_type(lr_npy_field *field, lr_error *error);

lr_status lr_npy_read_header(const lr_file *file, lr_npy_header *header, lr_error *error);

lr_status lr_npy_read_member_header(lr_archive *archive, const lr_member *member, const char *name,
                                    lr_npy_header *header, lr_error *error);

/* Adds an array for each field. Its handle is `member` * LR_NPY_MAX_FIELDS + the field's index. */
lr_status lr_npy_list(lr_container *container, const char *name, const lr_npy_header *header,
                      size_t member, lr_error *error);

/* Opens the field with this index. */
lr_status lr_npy_open(const lr_file *file, const lr_npy_header *header, size_t index,
                      const lr_resources *resources, lr_source **source, lr_error *error);

/* For C order and native bytes. Returns the header's size. */
size_t lr_npy_format_header(lr_type type, lr_shape shape, char out[LR_NPY_HEAD_BYTES]);

#endif
