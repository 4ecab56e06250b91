#include "kernels/pairs.h"
#include "kernels/vector.h"

enum { PAIR_VECTORS = 3, PAIR_ROWS = VECTOR_BYTES / 8 }; /* as many sums as the registers hold */

typedef int32_t vector_i32 __attribute__((vector_size(VECTOR_BYTES), may_alias));
typedef uint32_t pair_row[LR_PAIR_TILE] __attribute__((may_alias));

/* Each word of `out` gets a column's values in two traces. */
static void zip_traces(const lr_pair_batch *batch, size_t side, pair_row *out)
{
    size_t width = (batch->widths[side] + LR_PAIR_BLOCK - 1) / LR_PAIR_BLOCK * LR_PAIR_BLOCK;
    for (size_t row = 0; row < batch->count; row += 2) {
        const int8_t *low = batch->codes[side] + batch->rows[row] * batch->stride;
        const int8_t *high = batch->codes[side] + batch->rows[row + 1] * batch->stride;
        uint32_t both = (uint16_t)batch->weights[row] | (uint32_t)batch->weights[row + 1] << 16;
        vector_u16 weights = (vector_u16)((vector_u32){0} + (side ? 0x10001 : both));
        for (size_t i = 0; i < width; i += WORDS) {
            vector_u16 codes = (vector_u16)((load_as_u32(low + i, LR_I8) & 0xffff) |
                                            load_as_u32(high + i, LR_I8) << 16);
            if (batch->squared) {
                codes = (codes * codes + 3) >> 2;
            }
            *(vector_u16 *)&out[row / 2][i] = codes * weights;
        }
    }
}

/* It reads only the batch's own room. The sanitizers would keep its sums in memory. */
__attribute__((no_sanitize("address", "undefined"), noinline)) static void
multiply_block(const uint32_t *left, const uint32_t *right, size_t depth, float *sums,
               size_t stride)
{
    vector_i32 sum[PAIR_ROWS][PAIR_VECTORS] = {0};
    for (size_t at = 0; at < depth * LR_PAIR_TILE; at += LR_PAIR_TILE) {
        const vector_u32 *columns = (const vector_u32 *)(right + at);
#pragma GCC unroll 8
        for (size_t row = 0; row < PAIR_ROWS; row++) {
            vector_u32 spread = (vector_u32){0} + left[at + row];
#pragma GCC unroll 8
            for (size_t i = 0; i < PAIR_VECTORS; i++) {
                sum[row][i] += (vector_i32)multiply_halves(spread, columns[i]);
            }
        }
    }
#pragma GCC unroll 8
    for (size_t row = 0; row < PAIR_ROWS; row++) {
#pragma GCC unroll 8
        for (size_t i = 0; i < PAIR_VECTORS; i++) {
            ((unaligned_f32 *)(sums + row * stride))[i] +=
                __builtin_convertvector(sum[row][i], vector_f32);
        }
    }
}

static void multiply_pairs(lr_pair_batch *batch, float *sums)
{
    pair_row *left = (pair_row *)batch->room[0], *right = (pair_row *)batch->room[1];
    zip_traces(batch, 0, left);
    zip_traces(batch, 1, right);
    for (size_t column = 0; column < batch->widths[1]; column += PAIR_VECTORS * WORDS) {
        size_t diagonal = (column / LR_PAIR_BLOCK + 1) * LR_PAIR_BLOCK;
        for (size_t row = 0; row < batch->widths[0] && !(batch->is_symmetric && row >= diagonal);
             row += PAIR_ROWS) {
            multiply_block(*left + row, *right + column, batch->count / 2,
                           sums + row * batch->stride + column, batch->stride);
        }
    }
}
