/* The kernels of templates. They are plain C, which compilers vectorise for each instruction set.
 * The order of every sum is spelt out, so all give the same bits. */
#ifndef LR_KERNELS_POINTS_H
#define LR_KERNELS_POINTS_H

#include "kernels/widen.h"

static void sum_cells(lr_matrix block, const double *origins, double *restrict totals,
                      double *restrict squares)
{
    _Alignas(LR_LINE) double samples[LR_LONGEST_CELL] = {0}, cells[LR_CELLS] = {0};
    for (size_t row = 0; row < block.rows; row++) {
        lr_matrix one = {lr_matrix_row(block, row), block.type, 1, block.columns, block.stride};
        widen_rows(one, origins, samples, 0);
        const double *parts = samples;
        double *sums = cells;
#pragma GCC unroll 4
        for (size_t count = LR_LONGEST_CELL / 4; count > 0; count /= 4) {
            for (size_t i = 0; i < count; i++) {
                sums[i] = (parts[4 * i] + parts[4 * i + 1]) + (parts[4 * i + 2] + parts[4 * i + 3]);
            }
            parts = sums;
            sums += count;
        }
        for (size_t i = 0; i < LR_CELLS; i++) {
            totals[i] += cells[i];
            squares[i] += cells[i] * cells[i];
        }
    }
}

/* A tile of the products takes half the registers. */
#ifdef VECTOR_BYTES
enum { TILE_LANES = VECTOR_BYTES / 8, TILE_DOWN = TILE_LANES };
#else
enum { TILE_LANES = 2, TILE_DOWN = 4 };
#endif
typedef double tile_vector __attribute__((vector_size(8 * TILE_LANES), may_alias));

static inline void multiply_tile(const double *down, const double *across, size_t rows,
                                 size_t stride, double *products)
{
    tile_vector sums[TILE_DOWN][2] = {0};
    for (size_t row = 0; row < rows; row++) {
        const tile_vector *values = (const tile_vector *)(across + row * stride);
#pragma GCC unroll 8
        for (size_t i = 0; i < TILE_DOWN; i++) {
            sums[i][0] += down[row * stride + i] * values[0];
            sums[i][1] += down[row * stride + i] * values[1];
        }
    }
#pragma GCC unroll 8
    for (size_t i = 0; i < TILE_DOWN; i++) {
        ((tile_vector *)(products + i * stride))[0] += sums[i][0];
        ((tile_vector *)(products + i * stride))[1] += sums[i][1];
    }
}

static void multiply_columns(const double *restrict values, size_t rows, size_t columns,
                             double *restrict totals, double *restrict products)
{
    size_t stride = lr_product_stride(columns), wide = (size_t)2 * TILE_LANES;
    for (size_t across = 0; across < columns; across += wide) {
        for (size_t down = 0; down < across + wide; down += TILE_DOWN) {
            multiply_tile(values + down, values + across, rows, stride,
                          products + down * stride + across);
        }
        tile_vector *sums = (tile_vector *)(totals + across);
        for (size_t row = 0; row < rows; row++) {
            sums[0] += ((const tile_vector *)(values + row * stride + across))[0];
            sums[1] += ((const tile_vector *)(values + row * stride + across))[1];
        }
    }
}

static void fill_points(lr_kernels *kernels)
{
    kernels->sum_cells = sum_cells;
    kernels->multiply_columns = multiply_columns;
}

#endif
