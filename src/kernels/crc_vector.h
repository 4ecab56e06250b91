/* The folding, written once. The file that includes this defines FOLD, the function's name,
 * `vector`, and MULTIPLY(), its carry-less product. */
#include "kernels/kernels.h"

#include <string.h>

void FOLD(void *first, const char *further, size_t count, const uint32_t powers[2])
{
    enum { WAYS = LR_FOLDED_BYTES / sizeof(vector), AHEAD = 4096 };
    vector factors = {0}, folded[WAYS];
    for (size_t i = 0; i < sizeof factors / sizeof factors[0]; i++) {
        factors[i] = (long long)powers[i % 2] << 1;
    }
    memcpy(folded, first, sizeof folded);
    for (; count > 0; count--, further += LR_FOLDED_BYTES) {
#pragma GCC unroll 8
        for (size_t i = 0; i < WAYS; i++) {
            vector added;
            if (i * sizeof added % LR_LINE == 0) {
                lr_prefetch(further, AHEAD + i * sizeof added);
            }
            memcpy(&added, further + i * sizeof added, sizeof added);
            folded[i] =
                MULTIPLY(folded[i], factors, 0x00) ^ MULTIPLY(folded[i], factors, 0x11) ^ added;
        }
    }
    memcpy(first, folded, sizeof folded);
}
