#include "kernels/vector.h"

static void convolve(const double *in, const lr_tap *taps, size_t tap_count, size_t count,
                     double *out)
{
    enum { VECTORS = 8, BLOCK = VECTORS * DOUBLES };
    for (size_t first = 0; first < count; first += BLOCK) {
        vector_f64 sum[VECTORS] = {0};
        for (const lr_tap *tap = taps; tap < taps + tap_count && tap->offset < first + BLOCK;
             tap++) {
            const unaligned_f64 *from = (const unaligned_f64 *)(in + first - tap->offset);
            UNROLLED for (size_t i = 0; i < VECTORS; i++)
            {
                sum[i] += tap->weight * from[i];
            }
        }
        UNROLLED for (size_t i = 0; i < VECTORS; i++)
        {
            ((unaligned_f64 *)(out + first))[i] = sum[i];
        }
    }
}
