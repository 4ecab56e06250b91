/* The products of columns that hold small whole numbers, as a converter of up to 12 bits gives.
 * They are exact in 16 bits too, which take a quarter of the time. */
#include "kernels/points.h"
#include "kernels/vector.h"

enum { NARROW_RANGE = 1 << 13, NARROW_DOWN = 8 };
_Static_assert((int64_t)LR_PRODUCT_ROWS *NARROW_RANGE *NARROW_RANGE / 4 <= INT32_MAX,
               "a block's sums fit 32 bits");

/* A line more than a power of two, so that a column's lines fall in different cache sets. */
typedef uint32_t row_pair[LR_PRODUCT_COLUMNS + LR_CODE_WORDS];

/* Sets a bit of `misfits` unless each value is whole, and within half the range of 0. */
INLINE vector_u32 narrow_values(const double *values, vector_i64 *misfits)
{
    const vector_f64 rounder = (vector_f64){0} + 0x1.8p52; /* leaves the units in the lowest bits */
    vector_i64 rounded[2];
    UNROLLED for (size_t i = 0; i < 2; i++)
    {
        vector_f64 value = ((const vector_f64 *)values)[i], sum = value + rounder;
        vector_f64 least = rounder - NARROW_RANGE / 2.0;
        rounded[i] = (vector_i64)sum;
        *misfits |=
            (vector_i64)(sum - rounder - value) | (sum < least) | (sum >= least + NARROW_RANGE);
    }
    return join_halves(rounded, false);
}

/* Each word takes the values of two rows. False if they do not fit. */
static bool narrow_rows(const double *values, size_t rows, size_t columns, row_pair *pairs)
{
    size_t stride = lr_product_stride(columns);
    for (size_t row = 0; row < rows; row += 2, values += 2 * stride) {
        vector_i64 misfits = {0};
        for (size_t i = 0; i < columns; i += WORDS) {
            vector_u32 words = narrow_values(values + i, &misfits) & 0xffff;
            if (row + 1 < rows) {
                words |= narrow_values(values + stride + i, &misfits) << 16;
            }
            *(vector_u32 *)&pairs[row / 2][i] = words;
        }
        if (any_above((vector_f64)((misfits != 0) & (vector_i64)((vector_f64){0} + 1)), 0)) {
            return false;
        }
    }
    return true;
}

INLINE void add_signed(vector_u32 sums, double *into)
{
    UNROLLED for (size_t half = 0; half < 2; half++)
    {
        ((vector_f64 *)into)[half] += load_as_f64((const int32_t *)&sums + half * DOUBLES, LR_I32);
    }
}

static void multiply_narrow_columns(const double *values, size_t rows, size_t columns,
                                    double *totals, double *products)
{
    _Alignas(LR_LINE) row_pair pairs[LR_PRODUCT_ROWS / 2];
    if (!narrow_rows(values, rows, columns, pairs)) {
        multiply_columns(values, rows, columns, totals, products);
        return;
    }
    size_t stride = lr_product_stride(columns), count = (rows + 1) / 2;
    for (size_t across = 0; across < columns; across += WORDS) {
        for (size_t down = 0; down < across + WORDS; down += NARROW_DOWN) {
            vector_u32 sums[NARROW_DOWN] = {0};
            for (size_t pair = 0; pair < count; pair++) {
                vector_u32 words = *(const vector_u32 *)&pairs[pair][across];
                UNROLLED for (size_t i = 0; i < NARROW_DOWN; i++)
                {
                    sums[i] += multiply_halves(words, (vector_u32){0} + pairs[pair][down + i]);
                }
            }
            UNROLLED for (size_t i = 0; i < NARROW_DOWN; i++)
            {
                add_signed(sums[i], products + (down + i) * stride + across);
            }
        }
        vector_u32 total = {0};
        for (size_t pair = 0; pair < count; pair++) {
            total += multiply_halves(*(const vector_u32 *)&pairs[pair][across],
                                     (vector_u32){0} + 0x10001);
        }
        add_signed(total, totals + across);
    }
}

static void fill_vector_points(lr_kernels *kernels)
{
    fill_points(kernels);
    kernels->multiply_columns = multiply_narrow_columns;
}
