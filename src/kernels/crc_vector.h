/* The folding, written once. The file that includes this defines FOLD, the function's name,
 * `vector`, and MULTIPLY(), its carry-less product. */
#include "kernels/kernels.h"

#include <string.h>

void FOLD(void *first, const char *further, size_t count, const uint32_t powers[2])
{
    enum { WAYS = LR_FOLDED_BYTES / sizeof(vector), STREAMS = LR_FOLDED_BYTES / LR_LINE };
    vector factors = {0}, folded[WAYS];
    for (size_t i = 0; i < sizeof factors / sizeof factors[0]; i++) {
        factors[i] = (long long)powers[i % 2] << 1;
    }
    memcpy(folded, first, sizeof folded);
    /* Meanwhile as many bytes after these are fetched, in several streams: one alone gets only two
     * thirds of what memory can give. */
    const size_t stream_bytes = (count + 1) * LR_LINE;
    const char *next = further + count * LR_FOLDED_BYTES;
    for (size_t block = 0; block < count; block++, further += LR_FOLDED_BYTES) {
        for (size_t stream = 0; stream < STREAMS; stream++) {
            lr_prefetch_later(next, stream * stream_bytes + block * LR_LINE);
        }
#pragma GCC unroll 8
        for (size_t i = 0; i < WAYS; i++) {
            vector added;
            memcpy(&added, further + i * sizeof added, sizeof added);
            folded[i] =
                MULTIPLY(folded[i], factors, 0x00) ^ MULTIPLY(folded[i], factors, 0x11) ^ added;
        }
    }
    memcpy(first, folded, sizeof folded);
}
