/* One HDF5 dataset, one field of its records, or one attribute. */
#ifndef LR_IO_HELPER_HDF5_DATASET_H
#define LR_IO_HELPER_HDF5_DATASET_H

#include "io/helper/arrays.h"
#include "io/helper/hdf5_library.h"

typedef enum { LR_HDF5_NUMBERS, LR_HDF5_STRINGS, LR_HDF5_MATLAB_CHARACTERS } lr_hdf5_content;

typedef struct {
    lr_hdf5_file *file;
    size_t memory;
    bool matlab; /* whose dimensions are stored in reverse */
    /* Set by lr_dataset_open(): */
    hid_t id, creation, space, record; /* an attribute has no `creation` */
    size_t rank;
    hsize_t lengths[H5S_MAX_RANK], chunk[H5S_MAX_RANK]; /* the chunk is zeros if there are none */
    /* Set by lr_dataset_describe(): */
    const char *field;
    hid_t item; /* the type of the field, or of the whole record */
    size_t item_offset;
    lr_hdf5_content content;
    lr_shape shape;
    lr_layout layout; /* of the values, were they written out without gaps */
} lr_dataset;

/* Takes over `id`. Refuses a dataset whose values lie in other files. */
lr_status lr_dataset_open(lr_dataset *self, hid_t id, lr_error *error);

static inline bool lr_dataset_is_attribute(const lr_dataset *self)
{
    return H5Iget_type(self->id) == H5I_ATTR;
}

/* `field` is NULL for the whole record. */
lr_status lr_dataset_describe(lr_dataset *self, const char *field, lr_error *error);

void lr_dataset_close(lr_dataset *self);

hid_t lr_hdf5_number_type(lr_type type, bool big_endian);

/* Has libhdf5 read the first `rows`, and sends them. Strings go to `hex`. */
lr_status lr_dataset_send_values(const lr_dataset *self, size_t rows, lr_hex_rows *hex,
                                 lr_error *error);

/* Ends a described table before its first missing chunk, if none after that was written either. */
lr_status lr_dataset_keep_written(lr_dataset *self, lr_error *error);

/* Sends an lr_hdf5_plan, and what it says will follow. */
lr_status lr_dataset_send(const lr_dataset *self, lr_reply *reply, lr_error *error);

#endif
