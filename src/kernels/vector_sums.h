/* Sums of a tile's rows. */
#include "kernels/vector.h"

INLINE const char *tile_line(const void *tile, size_t row)
{
    return (const char *)tile + row * LR_LINE;
}

/* Sums `load` over a row group, at the same byte offset in each row. */
#define GROUP_SUM(load, offset)                                                              \
    ((load(tile_line(tile, row[0]) + (offset)) + load(tile_line(tile, row[1]) + (offset))) + \
     (load(tile_line(tile, row[2]) + (offset)) + load(tile_line(tile, row[3]) + (offset))))

INLINE void add_interleaved(vector_f64 *sums, vector_u32 even, vector_u32 odd)
{
    UNROLLED for (size_t i = 0; i < 4; i++)
    {
        sums[i] += widen_u32(interleave(even, odd, i / 2), i % 2);
    }
}

/* Two neighbouring samples are added as one number of twice the width, and the odd one again by
 * itself; the even one's sum is the difference. That saves widening each row. */
#define PAIR_LOADERS(vector, bits)                    \
    INLINE vector load_pairs_##bits(const void *from) \
    {                                                 \
        return *(const vector *)from;                 \
    }                                                 \
    INLINE vector load_odd_##bits(const void *from)   \
    {                                                 \
        return *(const vector *)from >> (bits);       \
    }

PAIR_LOADERS(vector_u16, 8)
PAIR_LOADERS(vector_u32, 16)

static void sum_classes_u8(const void *tile, lr_partition partition, double *sums)
{
    enum { LONGEST_RUN = 256 }; /* 256 * 255 < 2^16 */
    vector_f64 *out = (vector_f64 *)sums;
    const uint16_t *row = partition.rows;
    for (size_t c = 0; c < partition.classes; c++, out += 8 * PARTS) {
        for (const uint16_t *end = row + lr_padded_size(partition.sizes[c]); row < end;) {
            const uint16_t *run_end = end - row > LONGEST_RUN ? row + LONGEST_RUN : end;
            vector_u16 pairs[PARTS] = {0}, odd[PARTS] = {0};
            for (; row < run_end; row += LR_ROW_GROUP) {
                UNROLLED for (size_t i = 0; i < PARTS; i++)
                {
                    pairs[i] += GROUP_SUM(load_pairs_8, i * VECTOR_BYTES);
                    odd[i] += GROUP_SUM(load_odd_8, i * VECTOR_BYTES);
                }
            }
            UNROLLED for (size_t i = 0; i < 2 * PARTS; i++)
            {
                vector_u32 odd_sum = widen_u16(odd[i / 2], i % 2);
                add_interleaved(out + 4 * i, widen_u16(pairs[i / 2] - (odd[i / 2] << 8), i % 2),
                                odd_sum);
            }
        }
    }
}

static void sum_classes_u16(const void *tile, lr_partition partition, double *sums)
{
    vector_f64 *out = (vector_f64 *)sums;
    const uint16_t *row = partition.rows;
    for (size_t c = 0; c < partition.classes; c++, out += 4 * PARTS) {
        vector_u32 pairs[PARTS] = {0}, odd[PARTS] = {0}; /* 65535 * LR_TILE_ROWS < 2^31 */
        for (const uint16_t *end = row + partition.sizes[c]; row < end; row += LR_ROW_GROUP) {
            UNROLLED for (size_t i = 0; i < PARTS; i++)
            {
                pairs[i] += GROUP_SUM(load_pairs_16, i * VECTOR_BYTES);
                odd[i] += GROUP_SUM(load_odd_16, i * VECTOR_BYTES);
            }
        }
        UNROLLED for (size_t i = 0; i < PARTS; i++)
        {
            add_interleaved(out + 4 * i, pairs[i] - (odd[i] << 16), odd[i]);
        }
    }
}

INLINE vector_f64 load_u16_as_f64(const void *from)
{
    return load_as_f64(from, LR_U16);
}

INLINE vector_f64 load_f32_as_f64(const void *from)
{
    return load_as_f64(from, LR_F32);
}

INLINE vector_f64 load_f64(const void *from)
{
    return *(const vector_f64 *)from;
}

typedef vector_f64 double_loader(const void *from);

/* A line makes `vectors` vectors of doubles. */
INLINE void sum_classes_as_doubles(double_loader *load, size_t vectors, const void *tile,
                                   lr_partition partition, double *sums)
{
    vector_f64 *out = (vector_f64 *)sums;
    const uint16_t *row = partition.rows;
    for (size_t c = 0; c < partition.classes; c++, out += vectors) {
        size_t size = lr_padded_size(partition.sizes[c]);
        vector_f64 sum[2 * PARTS] = {0};
        for (const uint16_t *end = row + size; row < end; row += LR_ROW_GROUP) {
            UNROLLED for (size_t i = 0; i < vectors; i++)
            {
                sum[i] += GROUP_SUM(load, i * LR_LINE / vectors);
            }
        }
        UNROLLED for (size_t i = 0; i < vectors; i++)
        {
            out[i] += sum[i] -
                      (double)size * load(tile_line(tile, LR_PADDING_ROW) + i * LR_LINE / vectors);
        }
    }
}

static void sum_classes_f32(const void *tile, lr_partition partition, double *sums)
{
    sum_classes_as_doubles(load_f32_as_f64, 2 * PARTS, tile, partition, sums);
}

static void sum_classes_f64(const void *tile, lr_partition partition, double *sums)
{
    sum_classes_as_doubles(load_f64, PARTS, tile, partition, sums);
}

static void sum_squares_u8(const void *tile, size_t rows, double *squares)
{
    vector_u32 sum[4 * PARTS] = {0}; /* 255^2 * LR_TILE_ROWS < 2^31 */
    for (size_t row = 0; row < rows; row++) {
        UNROLLED for (size_t i = 0; i < 4 * PARTS; i++)
        {
            sum[i] += square_u32(load_u8_as_u32(tile_line(tile, row) + i * VECTOR_BYTES / 4));
        }
    }
    UNROLLED for (size_t i = 0; i < 8 * PARTS; i++)
    {
        ((vector_f64 *)squares)[i] = widen_u32(sum[i / 2], i % 2);
    }
}

INLINE void sum_squares_as_doubles(double_loader *load, size_t vectors, bool padded,
                                   const void *tile, size_t rows, double *squares)
{
    vector_f64 sum[4 * PARTS] = {0};
    for (size_t row = 0; row < rows; row++) {
        UNROLLED for (size_t i = 0; i < vectors; i++)
        {
            size_t offset = i * LR_LINE / vectors;
            vector_f64 difference = load(tile_line(tile, row) + offset);
            if (padded) {
                difference -= load(tile_line(tile, LR_PADDING_ROW) + offset);
            }
            sum[i] += difference * difference;
        }
    }
    UNROLLED for (size_t i = 0; i < vectors; i++)
    {
        ((vector_f64 *)squares)[i] = sum[i];
    }
}

static void sum_squares_u16(const void *tile, size_t rows, double *squares)
{
    sum_squares_as_doubles(load_u16_as_f64, 4 * PARTS, false, tile, rows, squares);
}

static void sum_squares_f32(const void *tile, size_t rows, double *squares)
{
    sum_squares_as_doubles(load_f32_as_f64, 2 * PARTS, true, tile, rows, squares);
}

static void sum_squares_f64(const void *tile, size_t rows, double *squares)
{
    sum_squares_as_doubles(load_f64, PARTS, false, tile, rows, squares);
}

static void fill_sums(lr_kernels *kernels)
{
    kernels->sum_classes[LR_TILE_U8] = sum_classes_u8;
    kernels->sum_classes[LR_TILE_U16] = sum_classes_u16;
    kernels->sum_classes[LR_TILE_F32] = sum_classes_f32;
    kernels->sum_classes[LR_TILE_F64] = sum_classes_f64;
    kernels->sum_squares[LR_TILE_U8] = sum_squares_u8;
    kernels->sum_squares[LR_TILE_U16] = sum_squares_u16;
    kernels->sum_squares[LR_TILE_F32] = sum_squares_f32;
    kernels->sum_squares[LR_TILE_F64] = sum_squares_f64;
}
