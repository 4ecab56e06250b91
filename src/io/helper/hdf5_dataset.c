/* What a dataset holds: its shape, its type and its values. */
#include "io/helper/hdf5_dataset.h"

#include "base/matrix.h"
#include "base/memory.h"
#include "base/sizes.h"
#include "io/reorder.h"

#include <stdlib.h>

enum { SLAB_BYTES = 1 << 20 };

static lr_status open_storage(lr_dataset *self, lr_error *error)
{
    self->creation = H5Dget_create_plist(self->id);
    if (self->creation < 0) {
        return LR_HDF5_DAMAGED(self->file, error);
    }
    /* This comes first, as a virtual dataset opens its files to learn its size. */
    H5D_layout_t storage = H5Pget_layout(self->creation);
    if (storage == H5D_VIRTUAL || H5Pget_external_count(self->creation) != 0) {
        return LR_FAIL(
            error, LR_BAD_INPUT,
            "%s, and other files are not opened unasked; give those that hold the values",
            storage == H5D_VIRTUAL ? "is a virtual dataset" : "has external storage");
    }
    return LR_OK;
}

lr_status lr_dataset_open(lr_dataset *self, hid_t id, lr_error *error)
{
    self->id = id;
    bool is_attribute = lr_dataset_is_attribute(self);
    LR_TRY(is_attribute ? LR_OK : open_storage(self, error));
    self->record = is_attribute ? H5Aget_type(id) : H5Dget_type(id);
    self->space = is_attribute ? H5Aget_space(id) : H5Dget_space(id);
    int rank = H5Sget_simple_extent_dims(self->space, self->lengths, NULL);
    if (self->record < 0 || rank < 0) {
        return LR_HDF5_DAMAGED(self->file, error);
    }
    self->rank = (size_t)rank;
    if (!is_attribute && H5Pget_layout(self->creation) == H5D_CHUNKED &&
        H5Pget_chunk(self->creation, H5S_MAX_RANK, self->chunk) != rank) {
        return LR_FAIL(error, LR_BAD_INPUT, "is damaged: its chunks do not have %d dimensions",
                       rank);
    }
    if (H5Sget_simple_extent_type(self->space) == H5S_NULL) {
        return LR_FAIL(error, LR_BAD_INPUT, "is empty");
    }
    return LR_OK;
}

void lr_dataset_close(lr_dataset *self)
{
    const hid_t ids[] = {self->item, self->record, self->space, self->creation, self->id};
    for (size_t i = 0; i < LR_COUNT_OF(ids); i++) {
        if (ids[i] > 0) {
            H5Idec_ref(ids[i]);
        }
    }
}

hid_t lr_hdf5_number_type(lr_type type, bool big_endian)
{
    const hid_t nearest[] = {H5T_STD_I8LE,   H5T_STD_U8LE,   H5T_STD_I16LE, H5T_STD_U16LE,
                             H5T_STD_I32LE,  H5T_STD_U32LE,  H5T_STD_I64LE, H5T_STD_U64LE,
                             H5T_IEEE_F32LE, H5T_IEEE_F32LE, H5T_IEEE_F64LE};
    hid_t id = H5Tcopy(nearest[type]);
    if (type == LR_F16) {
        H5Tset_fields(id, 15, 10, 5, 0, 10);
        H5Tset_size(id, 2);
        H5Tset_ebias(id, 15);
    }
    H5Tset_order(id, big_endian ? H5T_ORDER_BE : H5T_ORDER_LE);
    return id;
}

static lr_status add_dimensions(lr_shape *shape, const hsize_t *lengths, size_t count,
                                lr_error *error)
{
    if (count > LR_MAX_DIMENSIONS - shape->dimensions) {
        return LR_FAIL(error, LR_BAD_INPUT, "has more than %d dimensions", LR_MAX_DIMENSIONS);
    }
    for (size_t i = 0; i < count; i++) {
        shape->lengths[shape->dimensions++] = lengths[i];
    }
    return LR_OK;
}

static lr_status describe_number(lr_dataset *self, hid_t number, lr_error *error)
{
    self->layout.big_endian = H5Tget_order(number) == H5T_ORDER_BE;
    for (lr_type type = LR_I8; type <= LR_F64; type++) {
        hid_t known = lr_hdf5_number_type(type, self->layout.big_endian);
        bool equal = H5Tequal(number, known) > 0;
        H5Tclose(known);
        if (equal) {
            self->layout.type = type;
            return LR_OK;
        }
    }
    return LR_FAIL(error, LR_BAD_INPUT,
                   "its %zu-bit numbers are neither integers of 8, 16, 32 or 64 bits nor IEEE "
                   "floats of 16, 32 or 64",
                   H5Tget_precision(number));
}

static lr_status describe_type(lr_dataset *self, hid_t type, lr_error *error)
{
    hsize_t lengths[H5S_MAX_RANK] = {H5Tget_size(type)};
    switch (H5Tget_class(type)) {
    case H5T_INTEGER:
    case H5T_FLOAT: return describe_number(self, type, error);
    case H5T_OPAQUE: return add_dimensions(&self->shape, lengths, 1, error);
    case H5T_ARRAY:
        LR_TRY(add_dimensions(&self->shape, lengths, (size_t)H5Tget_array_dims2(type, lengths),
                              error));
        break;
    case H5T_ENUM: break;
    default:
        return LR_FAIL(error, LR_BAD_INPUT, "holds %s, not an array of numbers or of hex strings",
                       self->matlab ? "cells or structs"
                                    : "references, nested records or rows of varying length");
    }
    hid_t inner = H5Tget_super(type);
    lr_status status = describe_type(self, inner, error);
    H5Tclose(inner);
    return status;
}

/* The first row tells how many bytes each has. */
static lr_status describe_hex(lr_dataset *self, lr_hdf5_content content, lr_error *error)
{
    size_t rows = self->rank ? self->shape.lengths[0] : 1;
    bool is_list = content == LR_HDF5_MATLAB_CHARACTERS
                       ? self->rank == 2 && self->shape.dimensions == 2
                       : H5Sget_simple_extent_npoints(self->space) == (hssize_t)rows;
    if (!is_list) {
        return LR_FAIL(error, LR_BAD_INPUT, "is text of shape %s; hex needs one string a row",
                       lr_shape_format(self->shape, " x ").text);
    }
    self->content = content;
    lr_hex_rows first = {0};
    LR_TRY(lr_dataset_send_values(self, lr_min(rows, 1), &first, error));
    self->shape = (lr_shape){2, {rows, first.strings.width}};
    return LR_OK;
}

static lr_status describe_matlab(lr_dataset *self, lr_error *error)
{
    if (H5Aexists(self->id, "MATLAB_empty") > 0) {
        return LR_FAIL(error, LR_BAD_INPUT, "is empty");
    }
    if (H5Aexists(self->id, "MATLAB_object_decode") > 0) {
        return LR_FAIL(error, LR_BAD_INPUT, "is a MATLAB object, not an array of numbers or char");
    }
    for (size_t i = 0; i < self->rank; i++) {
        self->shape.lengths[i] = self->lengths[self->rank - 1 - i];
    }
    LR_TRY(describe_type(self, self->item, error));
    /* Both char and logical have this attribute, but logical takes one byte. */
    if (H5Aexists(self->id, "MATLAB_int_decode") > 0 && self->layout.type != LR_U8) {
        return describe_hex(self, LR_HDF5_MATLAB_CHARACTERS, error);
    }
    self->layout.column_major = true;
    return LR_OK;
}

lr_status lr_dataset_describe(lr_dataset *self, const char *field, lr_error *error)
{
    if (self->item > 0) {
        H5Tclose(self->item);
    }
    unsigned member = field ? (unsigned)H5Tget_member_index(self->record, field) : 0;
    self->field = field;
    self->item = field ? H5Tget_member_type(self->record, member) : H5Tcopy(self->record);
    self->item_offset = field ? H5Tget_member_offset(self->record, member) : 0;
    self->content = LR_HDF5_NUMBERS;
    self->shape = (lr_shape){0};
    self->layout = (lr_layout){.type = LR_U8};
    if (self->item < 0) {
        return LR_HDF5_DAMAGED(self->file, error);
    }
    LR_TRY(add_dimensions(&self->shape, self->lengths, self->rank, error));
    if (H5Tget_class(self->item) == H5T_STRING) {
        LR_TRY(describe_hex(self, LR_HDF5_STRINGS, error));
    } else {
        LR_TRY(self->matlab ? describe_matlab(self, error)
                            : describe_type(self, self->item, error));
    }
    if (self->content != LR_HDF5_NUMBERS) {
        self->layout = (lr_layout){.type = LR_U8};
    }
    if (self->shape.dimensions == 0) {
        self->shape = (lr_shape){1, {1}};
    }
    return lr_layout_set_shape(&self->layout, self->shape, error);
}

/* Rows lie along this dimension. */
static size_t row_axis(const lr_dataset *self)
{
    return self->content == LR_HDF5_MATLAB_CHARACTERS;
}

static lr_status read_slab(const lr_dataset *self, lr_range rows, void *out, lr_error *error)
{
    if (lr_dataset_is_attribute(self)) {
        return H5Aread(self->id, self->item, out) >= 0 ? LR_OK : LR_HDF5_DAMAGED(self->file, error);
    }
    hsize_t corner[H5S_MAX_RANK] = {0};
    hsize_t lengths[H5S_MAX_RANK];
    memcpy(lengths, self->lengths, sizeof lengths);
    corner[row_axis(self)] = rows.begin;
    lengths[row_axis(self)] = lr_range_length(rows);
    hid_t space = H5Screate_simple((int)self->rank, lengths, NULL);
    hid_t type =
        self->field ? H5Tcreate(H5T_COMPOUND, H5Tget_size(self->item)) : H5Tcopy(self->item);
    bool done = (!self->field || H5Tinsert(type, self->field, 0, self->item) >= 0) &&
                (!self->rank || H5Sselect_hyperslab(self->space, H5S_SELECT_SET, corner, NULL,
                                                    lengths, NULL) >= 0) &&
                H5Dread(self->id, type, space, self->space, H5P_DEFAULT, out) >= 0;
    lr_status status =
        done ? LR_OK
             : LR_FAIL(error, LR_BAD_INPUT, "rows %zu:%zu cannot be read; libhdf5 says: %s",
                       rows.begin, rows.end, self->file->cause);
    H5Tclose(type);
    H5Sclose(space);
    return status;
}

static lr_status send_strings(const lr_dataset *self, char *slab, size_t count, lr_hex_rows *hex,
                              lr_error *error)
{
    size_t size = H5Tget_size(self->item);
    bool varies = H5Tis_variable_str(self->item) > 0;
    bool terminated = H5Tget_strpad(self->item) == H5T_STR_NULLTERM; /* anything may follow */
    for (size_t i = 0; i < count; i++) {
        char *text = varies ? ((char **)slab)[i] : slab + i * size;
        size_t length = !text ? 0 : varies ? strlen(text) : terminated ? strnlen(text, size) : size;
        LR_TRY(lr_hex_rows_add(hex, text ? text : "", length, varies ? 0 : size, error));
        if (varies) {
            free(text); /* H5Dread() takes these from malloc() */
        }
    }
    return LR_OK;
}

static lr_status send_slab(const lr_dataset *self, char *slab, size_t count, size_t row_bytes,
                           lr_hex_rows *hex, lr_error *error)
{
    if (self->content == LR_HDF5_NUMBERS) {
        lr_reply_send(hex->reply, slab, count * row_bytes);
        return LR_OK;
    }
    if (self->content == LR_HDF5_STRINGS) {
        return send_strings(self, slab, count, hex, error);
    }
    size_t size = H5Tget_size(self->item);
    if ((H5Tget_order(self->item) == H5T_ORDER_BE) != LR_HOST_IS_BIG_ENDIAN) {
        lr_swap_bytes(slab, count * self->lengths[0], size);
    }
    lr_type type = size == 1 ? LR_U8 : size == 2 ? LR_U16 : LR_U32;
    return lr_hex_rows_add_columns(hex, lr_matrix_dense(slab, type, self->lengths[0], count), count,
                                   error);
}

lr_status lr_dataset_send_values(const lr_dataset *self, size_t rows, lr_hex_rows *hex,
                                 lr_error *error)
{
    size_t row_bytes = H5Tget_size(self->item);
    for (size_t i = 0; i < self->rank; i++) {
        row_bytes = lr_size_multiply(row_bytes, i == row_axis(self) ? 1 : self->lengths[i]);
    }
    /* Slabs of whole chunks, so that none is unpacked twice. */
    size_t band = lr_max(self->chunk[row_axis(self)], 1);
    size_t step = lr_min(lr_max(SLAB_BYTES / lr_max(row_bytes, 1) / band, 1) * band, rows);
    if (lr_dataset_is_attribute(self) && self->rank) { /* which can only be read whole */
        step = self->lengths[0];
    }
    if (lr_size_multiply(step, row_bytes) > lr_max(self->memory / 2, SLAB_BYTES)) {
        return LR_FAIL(error, LR_NO_MEMORY,
                       "too little memory: it is read %zu rows of %zu bytes at a time, which may "
                       "take half of the limit",
                       step, row_bytes);
    }
    char *slab = lr_allocate_zeroed(step, row_bytes);
    lr_status status = slab ? LR_OK : LR_OUT_OF_MEMORY(error);
    for (size_t row = 0; row < rows && status == LR_OK; row += step) {
        size_t count = lr_min(step, rows - row);
        status = read_slab(self, (lr_range){row, row + count}, slab, error);
        if (status == LR_OK) {
            status = send_slab(self, slab, count, row_bytes, hex, error);
        }
    }
    free(slab);
    return status;
}
