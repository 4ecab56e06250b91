#include "kernels/kernels.h"

#ifdef __x86_64__
#define VECTOR_BYTES 32

#include "kernels/filters.h"
#include "kernels/screen.h"
#include "kernels/vector_cells.h"
#include "kernels/vector_convolve.h"
#include "kernels/vector_counts.h"
#include "kernels/vector_pack.h"
#include "kernels/vector_pairs.h"
#include "kernels/vector_points.h"
#include "kernels/vector_powers.h"
#include "kernels/vector_scores.h"
#include "kernels/vector_squares.h"
#include "kernels/vector_windows.h"

#include <immintrin.h>

INLINE vector_u32 load_as_u32(const void *from, lr_type type)
{
    switch (type) {
    case LR_I8: return (vector_u32)_mm256_cvtepi8_epi32(_mm_loadl_epi64(from));
    case LR_U8: return (vector_u32)_mm256_cvtepu8_epi32(_mm_loadl_epi64(from));
    case LR_I16: return (vector_u32)_mm256_cvtepi16_epi32(_mm_loadu_si128(from));
    default: return (vector_u32)_mm256_cvtepu16_epi32(_mm_loadu_si128(from));
    }
}

INLINE vector_f64 load_as_f64(const void *from, lr_type type)
{
    switch (type) {
    case LR_I8: return _mm256_cvtepi32_pd(_mm_cvtepi8_epi32(_mm_loadu_si32(from)));
    case LR_U8: return _mm256_cvtepi32_pd(_mm_cvtepu8_epi32(_mm_loadu_si32(from)));
    case LR_I16: return _mm256_cvtepi32_pd(_mm_cvtepi16_epi32(_mm_loadl_epi64(from)));
    case LR_U16: return _mm256_cvtepi32_pd(_mm_cvtepu16_epi32(_mm_loadl_epi64(from)));
    case LR_I32: return _mm256_cvtepi32_pd(_mm_loadu_si128(from));
    case LR_F32: return _mm256_cvtps_pd(_mm_loadu_ps(from));
    default: return _mm256_loadu_pd(from);
    }
}

INLINE __m128i half_of(__m256i value, bool upper)
{
    return upper ? _mm256_extracti128_si256(value, 1) : _mm256_castsi256_si128(value);
}

INLINE vector_f64 widen_u32(vector_u32 value, bool upper)
{
    return _mm256_cvtepi32_pd(half_of((__m256i)value, upper));
}

INLINE void zip_halves(const void *from, uint16_t low, vector_u32 *line)
{
    __m256i halves[2];
    UNROLLED for (size_t i = 0; i < 2; i++)
    {
        vector_u16 words = (vector_u16)_mm256_loadu_si256((const __m256i_u *)from + i) - low;
        halves[i] = _mm256_permute4x64_epi64((__m256i)words, 0xd8);
    }
    line[0] = (vector_u32)_mm256_unpacklo_epi16(halves[0], halves[1]);
    line[1] = (vector_u32)_mm256_unpackhi_epi16(halves[0], halves[1]);
}

INLINE vector_u32 join_halves(const vector_i64 *pair, bool upper)
{
    __m256 mixed = upper ? _mm256_shuffle_ps((__m256)pair[0], (__m256)pair[1], 0xdd)
                         : _mm256_shuffle_ps((__m256)pair[0], (__m256)pair[1], 0x88);
    return (vector_u32)_mm256_permute4x64_pd((__m256d)mixed, 0xd8);
}

INLINE vector_f64 multiply_add(vector_f64 value, double factor, vector_f64 addend)
{
    return _mm256_fmadd_pd(value, _mm256_set1_pd(factor), addend);
}

INLINE vector_f32 multiply_add_f32(vector_f32 value, vector_f32 factor, vector_f32 addend)
{
    return _mm256_fmadd_ps(value, factor, addend);
}

INLINE vector_f32 rough_inverse_root(vector_f32 value)
{
    return _mm256_rsqrt_ps(value);
}

INLINE void store_i64_as_u16(void *to, vector_i64 value)
{
    __m128i halves =
        _mm_packus_epi32(half_of((__m256i)value, false), half_of((__m256i)value, true));
    _mm_storel_epi64(to, _mm_packus_epi32(halves, halves));
}

INLINE vector_u16 square_high(vector_u16 value)
{
    return (vector_u16)_mm256_mulhi_epu16((__m256i)value, (__m256i)value);
}

INLINE vector_u32 multiply_halves(vector_u32 a, vector_u32 b)
{
    return (vector_u32)_mm256_madd_epi16((__m256i)a, (__m256i)b);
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

INLINE vector_u32 shift_in_bits(vector_u32 value, const uint16_t *bits, size_t part)
{
    const vector_u32 bit_of_lane = (vector_u32){1, 2, 4, 8, 16, 32, 64, 128} << part * WORDS;
    vector_u32 spread = (vector_u32)_mm256_set1_epi16((short)*bits);
    return value + value - (vector_u32)((bit_of_lane & spread) == bit_of_lane);
}

/* Shuffles across a vector's halves are slow, so the loads put each half where it belongs. */
INLINE void transpose_counts(const lr_bin_counts *rows, vector_u32 *bins)
{
    UNROLLED for (size_t bin = 0; bin < LR_LAYER_BINS; bin += 4)
    {
        __m256i loaded[4];
        UNROLLED for (size_t i = 0; i < 4; i++)
        {
            loaded[i] = _mm256_loadu2_m128i((const __m128i *)&rows[i + 4] + bin / 4,
                                            (const __m128i *)&rows[i] + bin / 4);
        }
        __m256i pairs[2][2] = {{_mm256_unpacklo_epi32(loaded[0], loaded[1]),
                                _mm256_unpacklo_epi32(loaded[2], loaded[3])},
                               {_mm256_unpackhi_epi32(loaded[0], loaded[1]),
                                _mm256_unpackhi_epi32(loaded[2], loaded[3])}};
        UNROLLED for (size_t i = 0; i < 2; i++)
        {
            bins[bin + 2 * i] = (vector_u32)_mm256_unpacklo_epi64(pairs[i][0], pairs[i][1]);
            bins[bin + 2 * i + 1] = (vector_u32)_mm256_unpackhi_epi64(pairs[i][0], pairs[i][1]);
        }
    }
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
    fill_squares(kernels);
    fill_counts(kernels);
    fill_cells(kernels);
    fill_scores(kernels);
    fill_windows(kernels);
    fill_vector_points(kernels);
    kernels->sort_panels = sort_panels;
    kernels->any_outside = any_outside;
    kernels->widen_bounds = widen_bounds;
    kernels->moving_means = moving_means;
    kernels->project = project;
    kernels->pack = pack;
    kernels->sum_powers = sum_powers;
    kernels->convolve = convolve;
    kernels->multiply_pairs = multiply_pairs;
}
#endif
