/* Text as a file of traces, texts and keys. */
#include "base/sizes.h"
#include "io/reorder.h"
#include "io/spool.h"
#include "io/strided.h"
#include "io/text/records.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

static bool recognises(const char *magic, const char *path)
{
    (void)path;
    if (memcmp(magic, "\xff\xfe", 2) == 0 || memcmp(magic, "\xfe\xff", 2) == 0) {
        return true;
    }
    size_t length = strnlen(magic, LR_MAGIC_BYTES);
    for (size_t i = 0; i < LR_MAGIC_BYTES; i++) {
        if (i < length ? (unsigned char)magic[i] < ' ' && !strchr("\t\r\n", magic[i]) : magic[i]) {
            return false;
        }
    }
    return length > 0;
}

static lr_tables size_of(const lr_text_records *records, size_t part)
{
    return records->layout.downwards ? (lr_tables){1, 1, records->count}
                                     : (lr_tables){1, records->count, records->fields[part].count};
}

/* Scores may be ragged, so they are no array, and scores.c reads them. */
static lr_status list(lr_container *container, lr_error *error)
{
    if (container->role == LR_SCORES) {
        return LR_OK;
    }
    lr_text_records *records = container->state = calloc(1, sizeof *records);
    if (!records) {
        return LR_OUT_OF_MEMORY(error);
    }
    LR_TRY(lr_text_records_read(container, records, error));
    for (size_t i = 0; i < records->layout.part_count; i++) {
        lr_tables size = size_of(records, i);
        LR_TRY(lr_container_add(container, records->layout.parts[i].name.text,
                                (lr_shape){2, {size.rows, size.columns}}, i, error));
    }
    return LR_OK;
}

/* The smallest that holds every value exactly. A single trace gets 16 bits or more, so that the
 * files of one capture agree. */
static lr_type narrowest_type(const lr_text_field *field, size_t traces)
{
    static const struct {
        lr_type type;
        double lowest, highest;
    } integers[] = {
        {LR_I8, INT8_MIN, INT8_MAX}, {LR_U8, 0, UINT8_MAX},          {LR_I16, INT16_MIN, INT16_MAX},
        {LR_U16, 0, UINT16_MAX},     {LR_I32, INT32_MIN, INT32_MAX}, {LR_U32, 0, UINT32_MAX},
    };
    for (size_t i = traces == 1 ? 2 : 0; !field->has_fraction && i < LR_COUNT_OF(integers); i++) {
        if (field->lowest >= integers[i].lowest && field->highest <= integers[i].highest) {
            return integers[i].type;
        }
    }
    return field->needs_double ? LR_F64 : LR_F32;
}

static void narrow(const double *values, size_t count, lr_type type, void *out)
{
    size_t size = lr_type_size(type);
    for (size_t i = 0; i < count; i++) {
        if (type == LR_F64) {
            ((double *)out)[i] = values[i];
        } else if (type == LR_F32) {
            ((float *)out)[i] = (float)values[i];
        } else if (size == 4) {
            ((uint32_t *)out)[i] = (uint32_t)(int64_t)values[i];
        } else if (size == 2) {
            ((uint16_t *)out)[i] = (uint16_t)(int32_t)values[i];
        } else {
            ((uint8_t *)out)[i] = (uint8_t)(int32_t)values[i];
        }
    }
}

enum { PIECE_VALUES = 8192 };

typedef struct {
    lr_source *doubles;
    lr_type type;
    size_t row, column;
} narrowing;

/* Whole rows, or a piece of a long one. */
static lr_status pull_narrow(void *stream, void *out, size_t room, size_t *got, lr_error *error)
{
    narrowing *self = stream;
    lr_source *doubles = self->doubles;
    double values[PIECE_VALUES];
    size_t most = lr_min(PIECE_VALUES, room / sizeof *values);
    lr_range columns = {self->column, lr_min(self->column + most, doubles->columns)};
    lr_range rows = {self->row,
                     lr_min(self->row + lr_max(most / doubles->columns, 1), doubles->rows)};
    size_t count = lr_range_length(rows) * lr_range_length(columns);
    if (count > 0) {
        LR_TRY(doubles->read(doubles, rows, columns, values, error));
    }
    narrow(values, count, self->type, out);
    *got = count * lr_type_size(self->type);
    self->column = columns.end % doubles->columns;
    self->row = self->column ? self->row : rows.end;
    return LR_OK;
}

static lr_layout layout_in_records(const lr_text_records *records, size_t part, lr_type type)
{
    const lr_text_field *field = &records->fields[part];
    return (lr_layout){type,          records->count, field->count,
                       field->offset, records->size,  .big_endian = LR_HOST_IS_BIG_ENDIAN};
}

static lr_status open_samples(const lr_container *container, const lr_file *spool, size_t part,
                              lr_source **source, lr_error *error)
{
    const lr_text_records *records = container->state;
    lr_layout layout = layout_in_records(records, part, LR_F64);
    lr_tables size = size_of(records, part);
    narrowing stream = {.type = narrowest_type(&records->fields[part], size.rows)};
    LR_TRY(lr_strided_open(spool, layout, &stream.doubles, error));
    if (stream.type == LR_F64 && !records->layout.downwards) {
        *source = stream.doubles;
        return LR_OK;
    }
    lr_file dense;
    lr_status status =
        lr_spool(pull_narrow, &stream, spool->name, container->resources, &dense, error);
    lr_source_close(stream.doubles);
    LR_TRY(status);
    layout = (lr_layout){stream.type, size.rows, size.columns, .big_endian = layout.big_endian};
    status = lr_strided_open(&dense, layout, source, error);
    lr_file_close(&dense);
    return status;
}

static lr_status open_bytes(const lr_text_records *records, const lr_file *spool, size_t part,
                            lr_source **source, lr_error *error)
{
    const lr_text_field *field = &records->fields[part];
    lr_error fault = field->fault;
    lr_base base;
    if (field->failed || lr_bytes_choose_base(&field->byte_style, &base, &fault) != LR_OK) {
        return LR_FAIL(error, LR_BAD_INPUT, "%s: %s", spool->name, fault.message);
    }
    lr_layout layout = layout_in_records(records, part, LR_U8);
    layout.offset += base * field->count;
    return lr_strided_open(spool, layout, source, error);
}

static lr_status open_array(const lr_container *container, const lr_array *array,
                            lr_source **source, lr_error *error)
{
    const lr_text_records *records = container->state;
    char name[PATH_MAX];
    snprintf(name, sizeof name, "%s%s%s", container->file.name, *array->name ? ":" : "",
             array->name);
    lr_file spool;
    LR_TRY(lr_file_part(&records->spool, name, (lr_range){0, records->spool.size}, &spool, error));
    lr_status status = records->layout.parts[array->handle].holds_bytes
                           ? open_bytes(records, &spool, array->handle, source, error)
                           : open_samples(container, &spool, array->handle, source, error);
    lr_file_close(&spool);
    return status;
}

static void close_records(void *state)
{
    lr_text_records *records = state;
    lr_file_close(&records->spool);
    free(records);
}

const lr_format lr_text_format = {"text", recognises, list, open_array, close_records};
