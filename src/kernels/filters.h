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
    /* Compilers would vectorise plain loops too, but not under the sanitizers. */
    typedef float eight __attribute__((vector_size(32), may_alias, aligned(4)));
    _Static_assert(LR_PROJECTED == 4 * 8, "four sums of eight");
    eight a = {0}, b = {0}, c = {0}, d = {0};
    for (size_t first = 0; first < count; first += LR_PROJECTED) {
        const eight *x = (const eight *)(values + first), *y = (const eight *)(along + first);
        a += x[0] * y[0];
        b += x[1] * y[1];
        c += x[2] * y[2];
        d += x[3] * y[3];
    }
    eight sums = (a + c) + (b + d);
    float sum =
        ((sums[0] + sums[4]) + (sums[2] + sums[6])) + ((sums[1] + sums[5]) + (sums[3] + sums[7]));
    float weight = factor * sum;
    for (size_t first = 0; into && first < count; first += 8) {
        *(eight *)(into + first) += weight * *(const eight *)(added + first);
    }
    return sum;
}

#endif
