#include "kernels/kernels.h"

#ifdef __x86_64__
#define VECTOR_BYTES 64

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
    case LR_I8: return (vector_u32)_mm512_cvtepi8_epi32(_mm_loadu_si128(from));
    case LR_U8: return (vector_u32)_mm512_cvtepu8_epi32(_mm_loadu_si128(from));
    case LR_I16: return (vector_u32)_mm512_cvtepi16_epi32(_mm256_loadu_si256(from));
    default: return (vector_u32)_mm512_cvtepu16_epi32(_mm256_loadu_si256(from));
    }
}

INLINE vector_f64 load_as_f64(const void *from, lr_type type)
{
    switch (type) {
    case LR_I8: return _mm512_cvtepi64_pd(_mm512_cvtepi8_epi64(_mm_loadl_epi64(from)));
    case LR_U8: return _mm512_cvtepi64_pd(_mm512_cvtepu8_epi64(_mm_loadl_epi64(from)));
    case LR_I16: return _mm512_cvtepi64_pd(_mm512_cvtepi16_epi64(_mm_loadu_si128(from)));
    case LR_U16: return _mm512_cvtepi64_pd(_mm512_cvtepu16_epi64(_mm_loadu_si128(from)));
    case LR_I32: return _mm512_cvtepi32_pd(_mm256_loadu_si256(from));
    case LR_F32: return _mm512_cvtps_pd(_mm256_loadu_ps(from));
    default: return _mm512_loadu_pd(from);
    }
}

INLINE __m256i half_of(__m512i value, bool upper)
{
    return upper ? _mm512_extracti64x4_epi64(value, 1) : _mm512_castsi512_si256(value);
}

INLINE vector_f64 widen_u32(vector_u32 value, bool upper)
{
    return _mm512_cvtepi32_pd(half_of((__m512i)value, upper));
}

INLINE void zip_halves(const void *from, uint16_t low, vector_u32 *line)
{
    const vector_u32 lower = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    vector_u16 words = (vector_u16)_mm512_loadu_si512(from) - low;
    *line =
        (vector_u32)_mm512_permutexvar_epi16((__m512i)(lower | (lower + 16) << 16), (__m512i)words);
}

INLINE vector_u32 join_halves(const vector_i64 *pair, bool upper)
{
    const vector_u32 order = {0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30};
    return (vector_u32)_mm512_permutex2var_epi32(
        (__m512i)pair[0], (__m512i)(order + (uint32_t)upper), (__m512i)pair[1]);
}

INLINE vector_f64 multiply_add(vector_f64 value, double factor, vector_f64 addend)
{
    return _mm512_fmadd_pd(value, _mm512_set1_pd(factor), addend);
}

INLINE vector_f32 multiply_add_f32(vector_f32 value, vector_f32 factor, vector_f32 addend)
{
    return _mm512_fmadd_ps(value, factor, addend);
}

INLINE vector_f32 rough_inverse_root(vector_f32 value)
{
    return _mm512_rsqrt14_ps(value);
}

INLINE void store_i64_as_u16(void *to, vector_i64 value)
{
    _mm_store_si128(to, _mm512_cvtepi64_epi16((__m512i)value));
}

INLINE vector_u16 square_high(vector_u16 value)
{
    return (vector_u16)_mm512_mulhi_epu16((__m512i)value, (__m512i)value);
}

INLINE vector_u32 multiply_halves(vector_u32 a, vector_u32 b)
{
    return (vector_u32)_mm512_madd_epi16((__m512i)a, (__m512i)b);
}

INLINE vector_u16 bit_at(vector_u16 amount)
{
    return (vector_u16)_mm512_sllv_epi16(_mm512_set1_epi16(1), (__m512i)amount);
}

INLINE vector_u16 count_if_above(vector_u16 count, vector_u16 value, vector_u16 limit)
{
    __mmask32 above = _mm512_cmpgt_epu16_mask((__m512i)value, (__m512i)limit);
    return (vector_u16)_mm512_mask_add_epi16((__m512i)count, above, (__m512i)count,
                                             _mm512_set1_epi16(1));
}

INLINE vector_i64 count_if_reached(vector_i64 count, vector_f64 value, vector_f64 edge)
{
    __mmask8 reached = _mm512_cmp_pd_mask(value, edge, _CMP_GE_OQ);
    return (vector_i64)_mm512_mask_add_epi64((__m512i)count, reached, (__m512i)count,
                                             _mm512_set1_epi64(1));
}

INLINE vector_u32 shift_in_bits(vector_u32 value, const uint16_t *bits, size_t part)
{
    (void)part;
    __m512i doubled = (__m512i)(value + value);
    return (vector_u32)_mm512_mask_add_epi32(doubled, *bits, doubled, _mm512_set1_epi32(1));
}

/* Each round parts the even words from the odd ones. */
INLINE void transpose_counts(const lr_bin_counts *rows, vector_u32 *bins)
{
    UNROLLED for (size_t i = 0; i < WORDS; i++)
    {
        bins[i] = *(const vector_u32 *)&rows[i];
    }
    UNROLLED for (int round = 0; round < __builtin_ctz(WORDS); round++)
    {
        vector_i64 before[WORDS];
        UNROLLED for (size_t i = 0; i < WORDS; i++)
        {
            before[i] = (vector_i64)bins[i];
        }
        UNROLLED for (size_t i = 0; i < WORDS; i++)
        {
            bins[i] = join_halves(before + 2 * i % WORDS, i >= WORDS / 2);
        }
    }
}

INLINE bool any_above(vector_f64 value, double limit)
{
    return _mm512_cmp_pd_mask(value, _mm512_set1_pd(limit), _CMP_GT_OQ) != 0;
}

INLINE vector_u32 add_bits(vector_u32 a, vector_u32 b, vector_u32 c, vector_u32 *carry)
{
    enum { MAJORITY = 0xe8, PARITY = 0x96 }; /* truth tables */
    *carry = (vector_u32)_mm512_ternarylogic_epi32((__m512i)a, (__m512i)b, (__m512i)c, MAJORITY);
    return (vector_u32)_mm512_ternarylogic_epi32((__m512i)a, (__m512i)b, (__m512i)c, PARITY);
}

void lr_kernels_fill_avx512(lr_kernels *kernels)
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
