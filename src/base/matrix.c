#include "base/matrix.h"

#include "base/sizes.h"

#include <math.h>
#include <string.h>

static const struct {
    const char *name;
    size_t size;
} types[] = {
    [LR_I8] = {"int8", 1},     [LR_U8] = {"uint8", 1},    [LR_I16] = {"int16", 2},
    [LR_U16] = {"uint16", 2},  [LR_I32] = {"int32", 4},   [LR_U32] = {"uint32", 4},
    [LR_I64] = {"int64", 8},   [LR_U64] = {"uint64", 8},  [LR_F16] = {"float16", 2},
    [LR_F32] = {"float32", 4}, [LR_F64] = {"float64", 8},
};

size_t lr_type_size(lr_type type)
{
    return types[type].size;
}

const char *lr_type_name(lr_type type)
{
    return types[type].name;
}

lr_matrix lr_matrix_dense(const void *data, lr_type type, size_t rows, size_t columns)
{
    return (lr_matrix){data, type, rows, columns, columns * lr_type_size(type)};
}

lr_matrix lr_matrix_block(lr_matrix matrix, lr_range rows, lr_range columns)
{
    const char *first = lr_matrix_row(matrix, rows.begin);
    return (lr_matrix){first + columns.begin * lr_type_size(matrix.type), matrix.type,
                       lr_range_length(rows), lr_range_length(columns), matrix.stride};
}

void lr_matrix_copy(lr_matrix matrix, void *dense)
{
    size_t row_bytes = matrix.columns * lr_type_size(matrix.type);
    for (size_t row = 0; row < matrix.rows; row++) {
        memcpy((char *)dense + row * row_bytes, lr_matrix_row(matrix, row), row_bytes);
    }
}

/* Without branches, so that loops vectorise; and through no subnormal float, as those are slow. */
static inline double half_to_double(uint16_t half)
{
    const uint32_t rebias = (127 - 15) << 23;
    uint32_t size = half & 0x7fff, tiny = -(uint32_t)(size < 0x400);
    uint32_t special = -(uint32_t)(size >= 0x7c00);
    union {
        float value;
        uint32_t bits;
    } single = {(float)(int32_t)size * 0x1p-24F};
    uint32_t normal = (size << 13) + rebias + (special & rebias);
    single.bits = (single.bits & tiny) | (normal & ~tiny) | (uint32_t)(half >> 15) << 31;
    return single.value;
}

#define CONVERT_FROM(element, convert)                  \
    for (size_t i = 0; i < count; i++) {                \
        out[i] = convert(((const element *)values)[i]); \
    }                                                   \
    return

void lr_to_doubles(const void *values, lr_type type, size_t count, double *out)
{
    switch (type) {
    case LR_I8: CONVERT_FROM(int8_t, (double));
    case LR_U8: CONVERT_FROM(uint8_t, (double));
    case LR_I16: CONVERT_FROM(int16_t, (double));
    case LR_U16: CONVERT_FROM(uint16_t, (double));
    case LR_I32: CONVERT_FROM(int32_t, (double));
    case LR_U32: CONVERT_FROM(uint32_t, (double));
    case LR_I64: CONVERT_FROM(int64_t, (double));
    case LR_U64: CONVERT_FROM(uint64_t, (double));
    case LR_F16: CONVERT_FROM(uint16_t, half_to_double);
    case LR_F32: CONVERT_FROM(float, (double));
    case LR_F64: CONVERT_FROM(double, (double));
    }
}

#define CLAMP_TO(element, least, greatest)                                        \
    for (size_t i = 0; i < count; i++) {                                          \
        double value = values[i] > (least) ? values[i] : (least);                 \
        ((element *)out)[i] = (element)(value < (greatest) ? value : (greatest)); \
    }                                                                             \
    return

void lr_from_doubles(const double *values, size_t count, lr_type type, void *out)
{
    switch (type) {
    case LR_I8: CLAMP_TO(int8_t, INT8_MIN, INT8_MAX);
    case LR_U8: CLAMP_TO(uint8_t, 0, UINT8_MAX);
    case LR_I16: CLAMP_TO(int16_t, INT16_MIN, INT16_MAX);
    case LR_U16: CLAMP_TO(uint16_t, 0, UINT16_MAX);
    case LR_I32: CLAMP_TO(int32_t, INT32_MIN, INT32_MAX);
    case LR_U32: CLAMP_TO(uint32_t, 0, UINT32_MAX);
    case LR_F32:
        for (size_t i = 0; i < count; i++) {
            ((float *)out)[i] = (float)values[i];
        }
        return;
    default: memcpy(out, values, count * sizeof *values);
    }
}

/* From the end, so that no value is overwritten before it is read. */
void lr_widen(void *values, size_t count, lr_type from, lr_type to)
{
    enum { AT_ONCE = 512 };
    double wide[AT_ONCE];
    for (size_t end = count, length; end > 0; end -= length) {
        length = lr_min(end, AT_ONCE);
        size_t begin = end - length;
        lr_to_doubles((char *)values + begin * lr_type_size(from), from, length, wide);
        lr_from_doubles(wide, length, to, (char *)values + begin * lr_type_size(to));
    }
}
