#include <leakrank/source.h>

#include "base/error.h"
#include "base/matrix.h"
#include "base/memory.h"
#include "base/sizes.h"

#include <stdlib.h>
#include <string.h>

enum { ROWS_AT_ONCE = 1024 };

typedef struct {
    lr_source source;
    char name[];
} memory_source;

static lr_status read_memory(lr_source *self, lr_range rows, lr_range columns, void *out,
                             lr_error *error)
{
    (void)error;
    lr_matrix_copy(lr_resident_block(self, rows, columns), out);
    return LR_OK;
}

static void close_memory(lr_source *self)
{
    free(self);
}

lr_status lr_source_from_memory(lr_matrix matrix, const char *name, lr_source **source,
                                lr_error *error)
{
    size_t name_size = strlen(name) + 1;
    memory_source *self = malloc(sizeof *self + name_size);
    if (!self) {
        return LR_OUT_OF_MEMORY(error);
    }
    self->source = (lr_source){
        .name = memcpy(self->name, name, name_size),
        .type = matrix.type,
        .rows = matrix.rows,
        .columns = matrix.columns,
        .read = read_memory,
        .close = close_memory,
        .resident = matrix.data,
        .resident_stride = matrix.stride,
    };
    *source = &self->source;
    return LR_OK;
}

/* To unsigned numbers of `width` bytes, 1 or 2. */
static lr_status narrow(const lr_source *source, lr_range rows, const char *values, size_t width,
                        uint8_t *out, lr_error *error)
{
    size_t size = lr_type_size(source->type);
    unsigned most = width == 1 ? UINT8_MAX : UINT16_MAX;
    for (size_t i = 0; i < lr_range_length(rows) * source->columns; i++) {
        double value;
        lr_to_doubles(values + i * size, size == 1 ? LR_U8 : source->type, 1, &value);
        if (!(value >= 0 && value <= most && value == (uint16_t)value)) {
            return LR_FAIL(error, LR_BAD_INPUT,
                           "%s: row %zu, column %zu is %.10g, not a %s from 0 to %u", source->name,
                           rows.begin + i / source->columns, i % source->columns, value,
                           width == 1 ? "byte" : "whole number", most);
        }
        if (width == 1) {
            out[i] = (uint8_t)value;
        } else {
            memcpy(out + 2 * i, &(uint16_t){(uint16_t)value}, 2);
        }
    }
    return LR_OK;
}

static lr_status read_narrowed(lr_source *source, lr_range rows, size_t width, uint8_t *out,
                               lr_error *error)
{
    lr_range columns = {0, source->columns};
    size_t size = lr_type_size(source->type);
    if (width == 1 ? size == 1 : source->type == LR_U16) {
        return source->read(source, rows, columns, out, error);
    }
    char *values = lr_allocate(source->columns, size * lr_min(lr_range_length(rows), ROWS_AT_ONCE));
    lr_status status = values ? LR_OK : LR_OUT_OF_MEMORY(error);
    for (size_t row = rows.begin; row < rows.end && status == LR_OK; row += ROWS_AT_ONCE) {
        lr_range part = {row, lr_min(row + ROWS_AT_ONCE, rows.end)};
        status = source->read(source, part, columns, values, error);
        if (status == LR_OK) {
            status = narrow(source, part, values, width,
                            out + (row - rows.begin) * source->columns * width, error);
        }
    }
    free(values);
    return status;
}

lr_status lr_source_read_bytes(lr_source *source, lr_range rows, uint8_t *out, lr_error *error)
{
    return read_narrowed(source, rows, 1, out, error);
}

lr_status lr_source_read_numbers(lr_source *source, lr_range rows, uint16_t *out, lr_error *error)
{
    return read_narrowed(source, rows, 2, (uint8_t *)out, error);
}

/* Gives the first of the rows, in numbers of `width` bytes, and their count if all rows agree. */
static lr_status read_fixed(lr_source *keys, lr_range rows, size_t width, void *first,
                            size_t *count, lr_error *error)
{
    size_t most = width == 1 ? LR_MAX_KEY_BYTES : LR_MAX_SUBKEYS, size = keys->columns * width;
    if (size == 0 || keys->columns > most) {
        return LR_FAIL(error, LR_BAD_INPUT, "%s: a key has 1 to %zu %s, not %zu", keys->name, most,
                       width == 1 ? "bytes" : "numbers", keys->columns);
    }
    if (keys->rows == 1) {
        rows = (lr_range){0, 1};
    }
    if (rows.begin >= rows.end || rows.end > keys->rows) {
        return LR_FAIL(error, LR_BAD_INPUT, "%s: has %zu keys, but rows %zu:%zu are needed",
                       keys->name, keys->rows, rows.begin, rows.end);
    }
    *count = 0;
    _Alignas(uint16_t) uint8_t block[ROWS_AT_ONCE * LR_MAX_KEY_BYTES];
    size_t step = lr_min(ROWS_AT_ONCE, sizeof block / size);
    for (size_t row = rows.begin; row < rows.end; row += step) {
        lr_range part = {row, lr_min(row + step, rows.end)};
        LR_TRY(read_narrowed(keys, part, width, block, error));
        if (row == rows.begin) {
            memcpy(first, block, size);
        }
        for (size_t i = 0; i < lr_range_length(part); i++) {
            if (memcmp(block + i * size, first, size) != 0) {
                memset(first, 0, size);
                return LR_OK;
            }
        }
    }
    *count = keys->columns;
    return LR_OK;
}

lr_status lr_source_fixed_key(lr_source *keys, lr_range rows, lr_key *key, lr_error *error)
{
    *key = (lr_key){0};
    return read_fixed(keys, rows, 1, key->bytes, &key->size, error);
}

lr_status lr_source_fixed_table_key(lr_source *keys, lr_range rows, lr_key *key, lr_error *error)
{
    *key = (lr_key){0};
    LR_TRY(read_fixed(keys, rows, 2, key->numbers, &key->count, error));
    bool fits = key->count <= LR_MAX_KEY_BYTES;
    for (size_t i = 0; fits && i < key->count; i++) {
        key->bytes[i] = (uint8_t)key->numbers[i];
        fits = key->numbers[i] <= UINT8_MAX;
    }
    key->size = fits ? key->count : LR_KEY_OF_NUMBERS;
    return LR_OK;
}

void lr_source_close(lr_source *source)
{
    if (source) {
        source->close(source);
    }
}

void lr_set_close(lr_set *set)
{
    if (set) {
        lr_source_close(set->traces);
        lr_source_close(set->plaintexts);
        lr_source_close(set->ciphertexts);
        lr_source_close(set->keys);
        lr_source_close(set->groups);
        lr_source_close(set->masks);
        *set = (lr_set){0};
    }
}

const char *lr_key_origin_name(lr_key_origin origin)
{
    static const char *const names[] = {[LR_KEY_NONE] = "none",
                                        [LR_KEY_GIVEN] = "given",
                                        [LR_KEY_FROM_SET] = "set",
                                        [LR_KEY_VARIES] = "varies"};
    return names[origin];
}
