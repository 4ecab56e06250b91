#include "kernels/aes_kernels.h"

#ifdef __x86_64__
#include <immintrin.h>

typedef __m256i vector;
#define WAYS 4
#define INTRINSIC(name) _mm256_##name
#define AES(name) _mm256_##name##_epi128
#define BROADCAST(block) _mm256_broadcastsi128_si256(block)
#define EQUAL_WORDS(a, b) (unsigned)_mm256_movemask_epi8(_mm256_cmpeq_epi32(a, b))
#define SHIFT_UP _mm256_bslli_epi128
#define SHIFT_DOWN _mm256_bsrli_epi128

#include "kernels/aes_vector.h"

const lr_aes_kernels lr_aes_vaes256_kernels = {find_key, rewind_keys};
#endif
