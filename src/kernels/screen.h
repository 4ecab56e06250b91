/* The kernels that look for outliers. They are plain C, which compilers vectorise for each
 * instruction set. */
#ifndef LR_KERNELS_SCREEN_H
#define LR_KERNELS_SCREEN_H

#include "base/matrix.h"
#include "base/sizes.h"
#include "kernels/kernels.h"

static inline void exchange(lr_panel *restrict low, lr_panel *restrict high)
{
#pragma GCC unroll 1
    for (size_t i = 0; i < LR_PANEL; i++) {
        double a = low->lane[i], b = high->lane[i];
        low->lane[i] = a < b ? a : b;
        high->lane[i] = a > b ? a : b;
    }
}

/* Batcher's merge exchange, which has no branch on the values. */
static void sort_panels(lr_panel *rows, size_t count)
{
    for (size_t p = LR_MOST_SORTED / 2; p > 0; p /= 2) {
        for (size_t q = LR_MOST_SORTED, r = 0, d = p; q > p; q /= 2, d = q - p, r = p) {
            /* Each i whose bit p is r. */
            for (size_t i = r; i + d < count; i = (((i | p) + 1) & ~p) | r) {
                exchange(&rows[i], &rows[i + d]);
            }
        }
    }
}

/* The last line of a row overlaps the one before it, so that all have the same length. */
#define DEFINE_ANY_OUTSIDE(name, element, mask)                                             \
    static inline __attribute__((always_inline)) bool name##_in_lines(                      \
        lr_matrix block, size_t lanes, const element *lows, const element *highs)           \
    {                                                                                       \
        mask outside[LR_LINE / sizeof(element)] = {0}, any = 0;                             \
        const element *rows[LR_SCREENED_ROWS];                                              \
        for (size_t row = 0; row < LR_SCREENED_ROWS; row++) {                               \
            rows[row] = lr_matrix_row(block, lr_min(row, block.rows - 1));                  \
        }                                                                                   \
        for (size_t next = 0; next < block.columns; next += lanes) {                        \
            size_t first = lr_min(next, block.columns - lanes);                             \
            _Pragma("GCC unroll 1") for (size_t i = 0; i < lanes; i++)                      \
            {                                                                               \
                element least = lows[first + i], greatest = highs[first + i];               \
                _Pragma("GCC unroll 8") for (size_t row = 0; row < LR_SCREENED_ROWS; row++) \
                {                                                                           \
                    element value = rows[row][first + i];                                   \
                    least = value < least ? value : least;                                  \
                    greatest = value > greatest ? value : greatest;                         \
                }                                                                           \
                outside[i] |=                                                               \
                    -(mask)((least != lows[first + i]) | (greatest != highs[first + i]));   \
            }                                                                               \
        }                                                                                   \
        for (size_t i = 0; i < lanes; i++) {                                                \
            any |= outside[i];                                                              \
        }                                                                                   \
        return any != 0;                                                                    \
    }                                                                                       \
    static bool name(lr_matrix block, const element *lows, const element *highs)            \
    {                                                                                       \
        enum { LANES = LR_LINE / sizeof(element) };                                         \
        return block.columns < LANES ? name##_in_lines(block, 1, lows, highs)               \
                                     : name##_in_lines(block, LANES, lows, highs);          \
    }

DEFINE_ANY_OUTSIDE(any_outside_i8, int8_t, uint8_t)
DEFINE_ANY_OUTSIDE(any_outside_u8, uint8_t, uint8_t)
DEFINE_ANY_OUTSIDE(any_outside_i16, int16_t, uint16_t)
DEFINE_ANY_OUTSIDE(any_outside_u16, uint16_t, uint16_t)
DEFINE_ANY_OUTSIDE(any_outside_f32, float, uint32_t)
DEFINE_ANY_OUTSIDE(any_outside_f64, double, uint64_t)

static bool any_outside(lr_matrix block, const void *lows, const void *highs)
{
    switch (block.type) {
    case LR_I8: return any_outside_i8(block, lows, highs);
    case LR_U8: return any_outside_u8(block, lows, highs);
    case LR_I16: return any_outside_i16(block, lows, highs);
    case LR_U16: return any_outside_u16(block, lows, highs);
    case LR_F32: return any_outside_f32(block, lows, highs);
    default: return any_outside_f64(block, lows, highs);
    }
}

#define DEFINE_WIDEN_BOUNDS(name, element)                                                   \
    static void name(lr_matrix block, void *restrict lows, void *restrict highs)             \
    {                                                                                        \
        typedef element sample;                                                              \
        size_t last = block.rows - 1;                                                        \
        for (size_t i = 0; i < block.columns; i++) {                                         \
            sample least = ((sample *)lows)[i], greatest = ((sample *)highs)[i];             \
            _Pragma("GCC unroll 8") for (size_t row = 0; row < LR_SCREENED_ROWS; row++)      \
            {                                                                                \
                sample value = ((const sample *)lr_matrix_row(block, lr_min(row, last)))[i]; \
                least = value < least ? value : least;                                       \
                greatest = value > greatest ? value : greatest;                              \
            }                                                                                \
            ((sample *)lows)[i] = least;                                                     \
            ((sample *)highs)[i] = greatest;                                                 \
        }                                                                                    \
    }

DEFINE_WIDEN_BOUNDS(widen_bounds_i8, int8_t)
DEFINE_WIDEN_BOUNDS(widen_bounds_u8, uint8_t)
DEFINE_WIDEN_BOUNDS(widen_bounds_i16, int16_t)
DEFINE_WIDEN_BOUNDS(widen_bounds_u16, uint16_t)
DEFINE_WIDEN_BOUNDS(widen_bounds_f32, float)
DEFINE_WIDEN_BOUNDS(widen_bounds_f64, double)

static void widen_bounds(lr_matrix block, void *lows, void *highs)
{
    static void (*const of_type[])(lr_matrix, void *, void *) = {
        [LR_I8] = widen_bounds_i8,   [LR_U8] = widen_bounds_u8,   [LR_I16] = widen_bounds_i16,
        [LR_U16] = widen_bounds_u16, [LR_F32] = widen_bounds_f32, [LR_F64] = widen_bounds_f64};
    of_type[block.type](block, lows, highs);
}

#endif
