#include "kernels/crc.h"

#ifdef __x86_64__
#include "kernels/kernels.h"

#include <immintrin.h>
#include <string.h>

void lr_crc_fold(void *first, const char *further, size_t count, const uint32_t powers[2])
{
    enum { WAYS = LR_FOLDED_BYTES / sizeof(__m256i), AHEAD = 4096 };
    const __m256i factors = _mm256_broadcastsi128_si256(
        _mm_set_epi64x((int64_t)powers[1] << 1, (int64_t)powers[0] << 1));
    __m256i folded[WAYS];
    memcpy(folded, first, sizeof folded);
    for (; count > 0; count--, further += LR_FOLDED_BYTES) {
#pragma GCC unroll 8
        for (size_t i = 0; i < WAYS; i++) {
            if (i % 2 == 0) {
                lr_prefetch(further, AHEAD + i * sizeof *folded);
            }
            folded[i] = _mm256_clmulepi64_epi128(folded[i], factors, 0x00) ^
                        _mm256_clmulepi64_epi128(folded[i], factors, 0x11) ^
                        _mm256_loadu_si256((const void *)(further + i * sizeof *folded));
        }
    }
    memcpy(first, folded, sizeof folded);
}
#endif
