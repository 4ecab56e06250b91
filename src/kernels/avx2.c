#include "kernels/kernels.h"

#ifdef __x86_64__
#define VECTOR_BYTES 32

#include "kernels/vector_convolve.h"
#include "kernels/vector_counts.h"
#include "kernels/vector_powers.h"
#include "kernels/vector_scores.h"
#include "kernels/vector_sums.h"
#include "kernels/vector_windows.h"

#include <immintrin.h>

INLINE vector_u32 load_u8_as_u32(const void *from)
{
    return (vector_u32)_mm256_cvtepu8_epi32(_mm_loadl_epi64(from));
}

INLINE vector_f64 load_as_f64(const void *from, lr_type type)
{
    switch (type) {
    case LR_I8: return _mm256_cvtepi32_pd(_mm_cvtepi8_epi32(_mm_loadu_si32(from)));
    case LR_U8: return _mm256_cvtepi32_pd(_mm_cvtepu8_epi32(_mm_loadu_si32(from)));
    case LR_I16: return _mm256_cvtepi32_pd(_mm_cvtepi16_epi32(_mm_loadl_epi64(from)));
    case LR_U16: return _mm256_cvtepi32_pd(_mm_cvtepu16_epi32(_mm_loadl_epi64(from)));
    case LR_F32: return _mm256_cvtps_pd(_mm_loadu_ps(from));
    default: return _mm256_loadu_pd(from);
    }
}

INLINE __m128i half_of(__m256i value, bool upper)
{
    return upper ? _mm256_extracti128_si256(value, 1) : _mm256_castsi256_si128(value);
}

INLINE vector_u32 widen_u16(vector_u16 value, bool upper)
{
    return (vector_u32)_mm256_cvtepu16_epi32(half_of((__m256i)value, upper));
}

INLINE vector_f64 widen_u32(vector_u32 value, bool upper)
{
    return _mm256_cvtepi32_pd(half_of((__m256i)value, upper));
}

INLINE vector_u32 interleave(vector_u32 even, vector_u32 odd, bool upper)
{
    __m256i low = _mm256_unpacklo_epi32((__m256i)even, (__m256i)odd);
    __m256i high = _mm256_unpackhi_epi32((__m256i)even, (__m256i)odd);
    return (vector_u32)_mm256_set_m128i(half_of(high, upper), half_of(low, upper));
}

INLINE void store_i64_as_u16(void *to, vector_i64 value)
{
    __m128i halves =
        _mm_packus_epi32(half_of((__m256i)value, false), half_of((__m256i)value, true));
    _mm_storel_epi64(to, _mm_packus_epi32(halves, halves));
}

INLINE vector_u32 square_u32(vector_u32 value)
{
    return (vector_u32)_mm256_madd_epi16((__m256i)value, (__m256i)value);
}

/* AVX2 shifts only 32-bit lanes by amounts of their own, so the two words go separately. */
INLINE vector_u16 bit_at(vector_u16 amount)
{
    __m256i low = _mm256_sllv_epi32(_mm256_set1_epi32(1), (__m256i)((vector_u32)amount & 0xffff));
    __m256i high =
        _mm256_sllv_epi32(_mm256_set1_epi32(1 << 16), (__m256i)((vector_u32)amount >> 16));
    return (vector_u16)_mm256_blend_epi16(low, high, 0xaa);
}

/* A true comparison is -1. */
INLINE vector_u16 count_if_above(vector_u16 count, vector_u16 value, vector_u16 limit)
{
    return count - (vector_u16)(value > limit);
}

INLINE vector_i64 count_if_reached(vector_i64 count, vector_f64 value, vector_f64 edge)
{
    return count - (vector_i64)(value >= edge);
}

INLINE vector_u32 shift_in_bits(vector_u32 value, unsigned bits)
{
    const vector_u32 bit_of_lane = {1, 2, 4, 8, 16, 32, 64, 128};
    return value + value - (vector_u32)((bit_of_lane & bits) == bit_of_lane);
}

INLINE bool any_above(vector_f64 value, double limit)
{
    return _mm256_movemask_pd((__m256d)(value > limit)) != 0;
}

INLINE vector_u32 add_bits(vector_u32 a, vector_u32 b, vector_u32 c, vector_u32 *carry)
{
    *carry = (b & c) | ((b ^ c) & a);
    return (b ^ c) ^ a;
}

void lr_kernels_fill_avx2(lr_kernels *kernels)
{
    fill_sums(kernels);
    fill_counts(kernels);
    fill_scores(kernels);
    fill_windows(kernels);
    kernels->sum_powers = sum_powers;
    kernels->convolve = convolve;
}
#endif
