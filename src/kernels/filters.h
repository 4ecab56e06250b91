/* The kernels that filter a trace. They are plain C, which compilers vectorise for each instruction
 * set. The order of every sum is spelt out, so all give the same bits. */
#ifndef LR_KERNELS_FILTERS_H
#define LR_KERNELS_FILTERS_H

#include "kernels/kernels.h"

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types */
/* A window is four blocks of `stride` samples, and each block serves four windows. */
#define DEFINE_MOVING_MEANS(name, element, sum, real)                                          \
    static void name(const element *restrict values, size_t stride, size_t count, void *room,  \
                     real *restrict means)                                                     \
    {                                                                                          \
        real scale = 1 / (real)(4 * stride);                                                   \
        if (stride == 1) {                                                                     \
            for (size_t i = 0; i < count; i++) {                                               \
                means[i] = scale * (real)(((sum)values[i] + values[i + 1]) +                   \
                                          ((sum)values[i + 2] + values[i + 3]));               \
            }                                                                                  \
            return;                                                                            \
        }                                                                                      \
        sum *blocks = room;                                                                    \
        size_t length = (count + 3) * stride / 2;                                              \
        for (size_t i = 0; i < length; i++) {                                                  \
            blocks[i] = (sum)((sum)values[2 * i] + values[2 * i + 1]);                         \
        }                                                                                      \
        for (; length > count + 3; blocks += length, length /= 2) {                            \
            for (size_t i = 0; i < length / 2; i++) {                                          \
                blocks[length + i] = (sum)(blocks[2 * i] + blocks[2 * i + 1]);                 \
            }                                                                                  \
        }                                                                                      \
        for (size_t i = 0; i < count; i++) {                                                   \
            means[i] =                                                                         \
                scale * (real)((blocks[i] + blocks[i + 1]) + (blocks[i + 2] + blocks[i + 3])); \
        }                                                                                      \
    }

DEFINE_MOVING_MEANS(moving_means_i8, int8_t, int16_t, float)
DEFINE_MOVING_MEANS(moving_means_u8, uint8_t, int16_t, float)
DEFINE_MOVING_MEANS(moving_means_i16, int16_t, int32_t, float)
DEFINE_MOVING_MEANS(moving_means_u16, uint16_t, int32_t, float)
DEFINE_MOVING_MEANS(moving_means_f32, float, float, float)
DEFINE_MOVING_MEANS(moving_means_f64, double, double, double)
/* NOLINTEND(bugprone-macro-parentheses) */

static void moving_means(const void *values, lr_type type, size_t stride, size_t count, void *room,
                         void *means)
{
    switch (type) {
    case LR_I8: moving_means_i8(values, stride, count, room, means); break;
    case LR_U8: moving_means_u8(values, stride, count, room, means); break;
    case LR_I16: moving_means_i16(values, stride, count, room, means); break;
    case LR_U16: moving_means_u16(values, stride, count, room, means); break;
    case LR_F32: moving_means_f32(values, stride, count, room, means); break;
    default: moving_means_f64(values, stride, count, room, means);
    }
}

static float project(const float *values, const float *along, size_t count, float factor,
                     const float *added, float *into)
{
    float sums[LR_PROJECTED] = {0};
    for (size_t first = 0; first < count; first += LR_PROJECTED) {
        for (size_t i = 0; i < LR_PROJECTED; i++) {
            sums[i] += values[first + i] * along[first + i];
        }
    }
#pragma GCC unroll 8
    for (size_t half = LR_PROJECTED / 2; half > 0; half /= 2) {
        for (size_t i = 0; i < half; i++) {
            sums[i] += sums[half + i];
        }
    }
    float weight = factor * sums[0];
    for (size_t i = 0; into && i < count; i++) {
        into[i] += weight * added[i];
    }
    return sums[0];
}

#endif
