/* What the kernel that multiplies pairs of windows works on. It is all in whole numbers, as 16-bit
 * products take half the time of single precision's. */
#ifndef LR_KERNELS_PAIRS_H
#define LR_KERNELS_PAIRS_H

#include "kernels/kernels.h"

enum {
    LR_PAIR_BLOCK = 48, /* codes are read, and sums written, in whole blocks of this side */
    LR_PAIR_TILE = 4 * LR_PAIR_BLOCK,
    LR_GREATEST_CODE = 127,
    LR_GREATEST_WEIGHT = 256, /* times a code, it fits 16 bits */
    /* Over so many traces, the products of two squares stay within 31 bits. */
    LR_PAIR_BATCH = 128,
};

/* A quarter of the square, rounded up. That adds 3/8 on average, and never understates it. */
static inline int32_t lr_quarter_square(int32_t code)
{
    return (code * code + 3) >> 2;
}

struct lr_pair_batch {
    const int8_t *codes[2]; /* of two tiles, each (traces, stride) */
    size_t stride, widths[2];
    bool squared;      /* multiply the codes' quarter squares instead, with weights of 0 or 1 */
    bool is_symmetric; /* the blocks below the diagonal are then left out */
    size_t count;      /* even */
    size_t rows[LR_PAIR_BATCH];
    int16_t weights[LR_PAIR_BATCH];
    _Alignas(LR_LINE) int16_t room[2][LR_PAIR_BATCH * LR_PAIR_TILE];
};

#endif
