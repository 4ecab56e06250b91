/* The arrays of one .npy: its numbers, its strings, or each field of its structured type. */
#include "base/memory.h"
#include "base/parallel.h"
#include "base/sizes.h"
#include "io/containers/npy_header.h"
#include "io/hex.h"
#include "io/spool.h"

#include <stdio.h>
#include <stdlib.h>

enum { BLOCK_BYTES = 1 << 16 };

static bool is_string(const lr_npy_field *field)
{
    return field->kind == 'S' || field->kind == 'U';
}

/* A string counts as its characters, since only reading it tells its bytes. */
static lr_shape shape_of(const lr_npy_header *header, const lr_npy_field *field)
{
    lr_shape shape = header->shape.dimensions ? header->shape : (lr_shape){1, {1}};
    if (header->layout.columns || (!field->kind && !*field->name)) {
        return shape;
    }
    size_t across = shape.dimensions == 2 ? shape.lengths[1] : 1;
    size_t element = field->kind == 'U' ? field->size / 4 : field->kind ? field->size : 1;
    bool in_order = across == 1 || (!*field->name && !header->layout.column_major);
    return field->kind == '?' || shape.dimensions > 2 || !in_order
               ? (lr_shape){0}
               : (lr_shape){2, {shape.lengths[0], across * field->count * element}};
}

lr_status lr_npy_list(lr_container *container, const char *name, const lr_npy_header *header,
                      size_t member, lr_error *error)
{
    for (size_t i = 0; i < header->field_count; i++) {
        const lr_npy_field *field = &header->fields[i];
        if (!*field->name && header->field_count > 1) { /* padding */
            continue;
        }
        char *path;
        if (asprintf(&path, "%s%s%s", name, *name && *field->name ? "/" : "", field->name) < 0) {
            return LR_OUT_OF_MEMORY(error);
        }
        lr_status status = lr_container_add(container, path, shape_of(header, field),
                                            member * LR_NPY_MAX_FIELDS + i, error);
        free(path);
        LR_TRY(status);
    }
    return LR_OK;
}

typedef struct {
    lr_source *stored; /* the bytes of the strings, a row for each of the array's */
    const lr_npy_field *field;
    lr_string_rows rows;
    char *block;
} strings;

/* Narrows UCS-4 in place. Only ASCII can be hex. */
static size_t narrow(char *text, const lr_npy_field *field)
{
    for (size_t i = 0; i < field->size / 4; i++) {
        const char *code = text + 4 * i;
        bool is_small = memcmp(code + !field->big_endian, "\0\0", 3) == 0;
        text[i] = (char)(is_small ? code[field->big_endian ? 3 : 0] : '?');
    }
    return field->size / 4;
}

/* The bytes are never more than the characters, so they replace them in the block. */
static lr_status spool_rows(strings *self, lr_range rows, lr_file *spool, lr_error *error)
{
    const lr_npy_field *field = self->field;
    lr_source *stored = self->stored;
    LR_TRY(stored->read(stored, rows, (lr_range){0, stored->columns}, self->block, error));
    size_t size = 0;
    for (size_t at = 0; at < lr_range_length(rows) * stored->columns; at += field->size) {
        char *text = self->block + at;
        size_t length = field->kind == 'U' ? narrow(text, field) : field->size;
        if (lr_string_rows_add(&self->rows, text, length, field->kind == 'S' ? length : 0, error)) {
            lr_error_prefix(error, "%s", stored->name);
            return LR_BAD_INPUT;
        }
        memcpy(self->block + size, self->rows.bytes, self->rows.width);
        size += self->rows.width;
    }
    return lr_spool_append(spool, self->block, size, error);
}

static lr_status decode(lr_source *stored, const lr_npy_field *field, const lr_resources *resources,
                        lr_source **source, lr_error *error)
{
    size_t height = lr_max(BLOCK_BYTES / stored->columns, 1);
    strings self = {stored, field, .block = lr_allocate(height, stored->columns)};
    lr_file spool = {0};
    lr_status status =
        self.block ? lr_spool_create(stored->name, &spool, error) : LR_OUT_OF_MEMORY(error);
    for (size_t row = 0; row < stored->rows && status == LR_OK; row += height) {
        status = lr_poll(resources, error);
        if (status == LR_OK) {
            status = spool_rows(&self, (lr_range){row, lr_min(row + height, stored->rows)}, &spool,
                                error);
        }
    }
    if (status == LR_OK) {
        lr_layout layout = {LR_U8, stored->rows,
                            .columns = stored->columns / field->size * self.rows.width};
        status = lr_strided_open(&spool, layout, source, error);
    }
    lr_file_close(&spool);
    free(self.block);
    return status;
}

lr_status lr_npy_open(const lr_file *file, const lr_npy_header *header, size_t index,
                      const lr_resources *resources, lr_source **source, lr_error *error)
{
    const lr_npy_field *field = &header->fields[index];
    if (header->layout.columns || (!field->kind && !*field->name)) {
        return lr_strided_open(file, header->layout, source, error);
    }
    lr_shape shape = shape_of(header, field);
    size_t columns = shape.lengths[1] * (field->kind == 'U' ? 4 : 1);
    if (!shape.lengths[0] || !columns || (is_string(field) && columns > BLOCK_BYTES)) {
        return LR_FAIL(error, LR_BAD_INPUT,
                       "%s: has the type '%s' and the shape (%s), which make no rows of numbers or "
                       "of bytes",
                       file->name, field->descr, lr_shape_format(header->shape, ", ").text);
    }
    lr_layout layout = {field->type,       shape.lengths[0],
                        columns,           header->layout.offset + field->offset,
                        header->item_size, .big_endian = field->big_endian};
    if (!is_string(field)) {
        return lr_strided_open(file, layout, source, error);
    }
    lr_source *stored;
    LR_TRY(lr_strided_open(file, layout, &stored, error));
    lr_status status = decode(stored, field, resources, source, error);
    lr_source_close(stored);
    return status;
}
