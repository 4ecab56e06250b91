#include "kernels/aes_kernels.h"

#ifdef __x86_64__
#include <immintrin.h>

typedef __m512i vector;
#define WAYS 8
#define INTRINSIC(name) _mm512_##name
#define AES(name) _mm512_##name##_epi128
#define BROADCAST(block) _mm512_broadcast_i32x4(block)
#define EQUAL_WORDS(a, b) _mm512_cmpeq_epi32_mask(a, b)
#define SHIFT_UP _mm512_bslli_epi128
#define SHIFT_DOWN _mm512_bsrli_epi128

#include "kernels/aes_vector.h"

const lr_aes_kernels lr_aes_vaes512_kernels = {find_key, rewind_keys};
#endif
