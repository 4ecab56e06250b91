#include "kernels/vector.h"

INLINE four_f64 add_weighted(four_f64 sum, double weight, const unaligned_f64 *from)
{
    return (four_f64){sum.a + weight * from[0], sum.b + weight * from[1], sum.c + weight * from[2],
                      sum.d + weight * from[3]};
}

INLINE void store_four(unaligned_f64 *to, four_f64 values)
{
    to[0] = values.a;
    to[1] = values.b;
    to[2] = values.c;
    to[3] = values.d;
}

static void convolve(const double *in, const lr_tap *taps, size_t tap_count, size_t count,
                     double *out)
{
    enum { BLOCK = 8 * DOUBLES };
    for (size_t first = 0; first < count; first += BLOCK) {
        four_f64 low = {0}, high = {0};
        for (const lr_tap *tap = taps; tap < taps + tap_count && tap->offset < first + BLOCK;
             tap++) {
            const unaligned_f64 *from = (const unaligned_f64 *)(in + first - tap->offset);
            low = add_weighted(low, tap->weight, from);
            high = add_weighted(high, tap->weight, from + 4);
        }
        store_four((unaligned_f64 *)(out + first), low);
        store_four((unaligned_f64 *)(out + first) + 4, high);
    }
}
