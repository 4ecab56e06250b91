/* Elements of any numeric type, and views of them. */
#ifndef LR_BASE_MATRIX_H
#define LR_BASE_MATRIX_H

#include <leakrank/source.h>

static inline bool lr_type_is_integer(lr_type type)
{
    return type <= LR_U64;
}

static inline const void *lr_matrix_row(lr_matrix matrix, size_t row)
{
    return (const char *)matrix.data + row * matrix.stride;
}

/* A view of rows that lie one after another without gaps. */
lr_matrix lr_matrix_dense(const void *data, lr_type type, size_t rows, size_t columns);

lr_matrix lr_matrix_block(lr_matrix matrix, lr_range rows, lr_range columns);

static inline lr_matrix lr_matrix_rows(lr_matrix matrix, lr_range rows)
{
    return lr_matrix_block(matrix, rows, (lr_range){0, matrix.columns});
}

static inline lr_matrix lr_resident_block(const lr_source *source, lr_range rows, lr_range columns)
{
    lr_matrix whole = {source->resident, source->type, source->rows, source->columns,
                       source->resident_stride};
    return lr_matrix_block(whole, rows, columns);
}

void lr_matrix_copy(lr_matrix matrix, void *dense);

/* Exact, except for 64-bit integers beyond 2^53. */
void lr_to_doubles(const void *values, lr_type type, size_t count, double *out);

/* To 8, 16 or 32 bits, rounding towards 0 and stopping at the type's ends; or to
 * float32 or float64. NaN becomes an integer type's least value. */
void lr_from_doubles(const double *values, size_t count, lr_type type, void *out);

/* In place, to a type that holds every value: float32, float64, or an integer of 16 or 32 bits. */
void lr_widen(void *values, size_t count, lr_type from, lr_type to);

#endif
