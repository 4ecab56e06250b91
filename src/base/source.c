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

static lr_status narrow_to_bytes(const lr_source *source, lr_range rows, const char *values,
                                 uint8_t *out, lr_error *error)
{
    size_t size = lr_type_size(source->type);
    for (size_t i = 0; i < lr_range_length(rows) * source->columns; i++) {
        double value;
        lr_to_doubles(values + i * size, source->type, 1, &value);
        if (!(value >= 0 && value <= UINT8_MAX && value == (uint8_t)value)) {
            return LR_FAIL(
                error, LR_BAD_INPUT, "%s: row %zu, column %zu is %.10g, not a byte from 0 to 255",
                source->name, rows.begin + i / source->columns, i % source->columns, value);
        }
        out[i] = (uint8_t)value;
    }
    return LR_OK;
}

lr_status lr_source_read_bytes(lr_source *source, lr_range rows, uint8_t *out, lr_error *error)
{
    lr_range columns = {0, source->columns};
    size_t size = lr_type_size(source->type);
    if (size == 1) {
        return source->read(source, rows, columns, out, error);
    }
    char *values = lr_allocate(source->columns, size * lr_min(lr_range_length(rows), ROWS_AT_ONCE));
    lr_status status = values ? LR_OK : LR_OUT_OF_MEMORY(error);
    for (size_t row = rows.begin; row < rows.end && status == LR_OK; row += ROWS_AT_ONCE) {
        lr_range part = {row, lr_min(row + ROWS_AT_ONCE, rows.end)};
        status = source->read(source, part, columns, values, error);
        if (status == LR_OK) {
            status = narrow_to_bytes(source, part, values,
                                     out + (row - rows.begin) * source->columns, error);
        }
    }
    free(values);
    return status;
}

lr_status lr_source_fixed_key(lr_source *keys, lr_range rows, lr_key *key, lr_error *error)
{
    size_t size = keys->columns;
    if (size == 0 || size > LR_MAX_KEY_BYTES) {
        return LR_FAIL(error, LR_BAD_INPUT, "%s: a key has 1 to %d bytes, not %zu", keys->name,
                       LR_MAX_KEY_BYTES, size);
    }
    if (keys->rows == 1) {
        rows = (lr_range){0, 1};
    }
    if (rows.begin >= rows.end || rows.end > keys->rows) {
        return LR_FAIL(error, LR_BAD_INPUT, "%s: has %zu keys, but rows %zu:%zu are needed",
                       keys->name, keys->rows, rows.begin, rows.end);
    }
    *key = (lr_key){.size = size};
    uint8_t block[ROWS_AT_ONCE * LR_MAX_KEY_BYTES];
    for (size_t row = rows.begin; row < rows.end; row += ROWS_AT_ONCE) {
        lr_range part = {row, lr_min(row + ROWS_AT_ONCE, rows.end)};
        LR_TRY(lr_source_read_bytes(keys, part, block, error));
        if (row == rows.begin) {
            memcpy(key->bytes, block, size);
        }
        for (size_t i = 0; i < lr_range_length(part); i++) {
            if (memcmp(block + i * size, key->bytes, size) != 0) {
                *key = (lr_key){0};
                return LR_OK;
            }
        }
    }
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
