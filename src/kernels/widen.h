/* The kernel `widen_rows`. It is plain C, which compilers vectorise for each instruction set. */
#ifndef LR_KERNELS_WIDEN_H
#define LR_KERNELS_WIDEN_H

#include "base/matrix.h"
#include "kernels/kernels.h"

#define WIDEN_AS(element)                                        \
    for (size_t i = 0; i < count; i++) {                         \
        out[i] = (double)((const element *)row)[i] - origins[i]; \
    }

static inline void widen_row(const void *restrict row, lr_type type, size_t count,
                             const double *restrict origins, double *restrict out)
{
    switch (type) {
    case LR_I8: WIDEN_AS(int8_t) break;
    case LR_U8: WIDEN_AS(uint8_t) break;
    case LR_I16: WIDEN_AS(int16_t) break;
    case LR_U16: WIDEN_AS(uint16_t) break;
    case LR_F32: WIDEN_AS(float) break;
    case LR_F64: WIDEN_AS(double) break;
    default:
        lr_to_doubles(row, type, count, out);
        for (size_t i = 0; i < count; i++) {
            out[i] -= origins[i];
        }
    }
}

static void widen_rows(lr_matrix block, const double *origins, double *out, size_t stride)
{
    size_t bytes = block.columns * lr_type_size(block.type);
    for (size_t row = 0; row < block.rows; row++) {
        const void *values = lr_matrix_row(block, row);
        for (size_t offset = 0; offset < bytes + LR_LINE - 1; offset += LR_LINE) {
            lr_prefetch(values, LR_RUN_ROWS * block.stride + offset);
        }
        widen_row(values, block.type, block.columns, origins, out + row * stride);
    }
}

#endif
