#include "io/reorder.h"

#include "base/sizes.h"

#include <string.h>

/* Inlined, so that `size` is a constant and the compiler vectorises the loops. */
#define FOR_CONSTANT_SIZE static inline __attribute__((always_inline))

enum { VECTOR_BYTES = 16 };

FOR_CONSTANT_SIZE void swap_all(char *bytes, size_t count, size_t size)
{
    /* Reverses 16-bit halves and the bytes in each, which needs no byte shuffle in the CPU. */
    for (size_t i = 0; i < count; i++) {
        uint16_t halves[4];
        for (size_t half = 0; half < size / 2; half++) {
            memcpy(&halves[half], bytes + i * size + 2 * half, 2);
        }
        for (size_t half = 0; half < size / 2; half++) {
            uint16_t swapped = __builtin_bswap16(halves[size / 2 - 1 - half]);
            memcpy(bytes + i * size + 2 * half, &swapped, 2);
        }
    }
}

void lr_swap_bytes(void *elements, size_t count, size_t size)
{
    switch (size) {
    case 2: swap_all(elements, count, 2); break;
    case 4: swap_all(elements, count, 4); break;
    case 8: swap_all(elements, count, 8); break;
    default: break;
    }
}

/* A square whose rows are one vector each. Interleaving its halves rotates the bits of each
 * element's index by one, so log2(side) rounds exchange row and column. */
FOR_CONSTANT_SIZE void transpose_square(const char *in, size_t in_stride, char *out,
                                        size_t out_stride, size_t size)
{
    size_t side = VECTOR_BYTES / size;
    size_t half = side * side / 2;
    char squares[2][VECTOR_BYTES * VECTOR_BYTES];
    size_t now = 0;
    for (size_t row = 0; row < side; row++) {
        memcpy(squares[now] + row * VECTOR_BYTES, in + row * in_stride, VECTOR_BYTES);
    }
#pragma GCC unroll 4
    for (size_t done = 1; done < side; done *= 2, now ^= 1) {
        for (size_t i = 0; i < half; i++) {
            memcpy(squares[now ^ 1] + 2 * i * size, squares[now] + i * size, size);
            memcpy(squares[now ^ 1] + (2 * i + 1) * size, squares[now] + (half + i) * size, size);
        }
    }
    for (size_t row = 0; row < side; row++) {
        memcpy(out + row * out_stride, squares[now] + row * VECTOR_BYTES, VECTOR_BYTES);
    }
}

FOR_CONSTANT_SIZE void transpose_all(lr_matrix in, char *out, size_t out_stride, size_t size)
{
    size_t side = VECTOR_BYTES / size;
    for (size_t column = 0; column < in.columns; column += side) {
        size_t width = lr_min(side, in.columns - column);
        const char *from = (const char *)in.data + column * size;
        char *to = out + column * out_stride;
        size_t row = 0;
        for (; width == side && row + side <= in.rows; row += side) {
            transpose_square(from + row * in.stride, in.stride, to + row * size, out_stride, size);
        }
        for (; row < in.rows; row++) {
            for (size_t i = 0; i < width; i++) {
                memcpy(to + i * out_stride + row * size, from + row * in.stride + i * size, size);
            }
        }
    }
}

void lr_transpose(lr_matrix in, void *out, size_t out_stride)
{
    switch (lr_type_size(in.type)) {
    case 1: transpose_all(in, out, out_stride, 1); break;
    case 2: transpose_all(in, out, out_stride, 2); break;
    case 4: transpose_all(in, out, out_stride, 4); break;
    default: transpose_all(in, out, out_stride, 8); break;
    }
}
