#include "kernels/aes_kernels.h"

#ifdef __x86_64__
#include <immintrin.h>

typedef __m128i vector;
#define WAYS 4
#define INTRINSIC(name) _mm_##name
#define AES(name) _mm_##name##_si128
#define BROADCAST(block) (block)
#define EQUAL_WORDS(a, b) (unsigned)_mm_movemask_epi8(_mm_cmpeq_epi32(a, b))
#define SHIFT_UP _mm_slli_si128
#define SHIFT_DOWN _mm_srli_si128

#include "kernels/aes_vector.h"

const lr_aes_kernels lr_aes_ni_kernels = {find_key, rewind_keys};
#endif
