/* The vector kernels are written once, over these types. avx2.c and avx512.c each define
 * VECTOR_BYTES, include this file, and supply the few operations that C's operators lack. */
#ifndef LR_KERNELS_VECTOR_H
#define LR_KERNELS_VECTOR_H

#include "kernels/kernels.h"

#define PARTS ((size_t)LR_LINE / VECTOR_BYTES) /* vectors in a line */
#define DOUBLES ((size_t)VECTOR_BYTES / 8)     /* in a vector */
#define WORDS (2 * DOUBLES)                    /* of 32 bits, likewise */

typedef uint16_t vector_u16 __attribute__((vector_size(VECTOR_BYTES), may_alias));
typedef uint32_t vector_u32 __attribute__((vector_size(VECTOR_BYTES), may_alias));
typedef int64_t vector_i64 __attribute__((vector_size(VECTOR_BYTES), may_alias));
typedef float vector_f32 __attribute__((vector_size(VECTOR_BYTES), may_alias));
typedef double vector_f64 __attribute__((vector_size(VECTOR_BYTES), may_alias));
typedef float unaligned_f32 __attribute__((vector_size(VECTOR_BYTES), may_alias, aligned(4)));
typedef double unaligned_f64 __attribute__((vector_size(VECTOR_BYTES), may_alias, aligned(8)));

/* Unlike arrays, these stay in registers under the sanitizers too. */
typedef struct {
    vector_f64 a, b, c, d;
} four_f64;
typedef struct {
    vector_u32 a, b, c, d;
} four_u32;

#define INLINE static inline __attribute__((always_inline))

/* For the condition of a hot inner loop, whose variables should be the last to leave registers. */
#define USUALLY(condition) __builtin_expect_with_probability(condition, 1, 0.95)

/* Arrays of vectors stay in registers only if every loop over them is unrolled. */
#define UNROLLED _Pragma("GCC unroll 16")

/* For kernels that are compiled in many variants. With the sanitizers' checks in every copy, those
 * would take minutes to compile. */
#ifdef __SANITIZE_ADDRESS__
#define UNROLLED_UNLESS_SANITIZED
#else
#define UNROLLED_UNLESS_SANITIZED UNROLLED
#endif

INLINE vector_f32 broadcast(float value)
{
    return value - (vector_f32){0};
}

typedef struct {
    const char *tile;
    size_t entries[LR_ROW_GROUP];
} row_group;

/* One load takes all the entries, as a core has room for only so many loads that wait. */
INLINE row_group group_at(const void *tile, const uint16_t *entries)
{
    uint64_t all;
    __builtin_memcpy(&all, entries, sizeof all);
    return (row_group){tile,
                       {(uint16_t)all, (uint32_t)all >> 16, (uint16_t)(all >> 32), all >> 48}};
}

/* The entry is hidden from the compiler, which would else spend an instruction on an address that
 * the line's vectors share. */
INLINE const vector_u32 *line_of(row_group *group, size_t row)
{
    __asm__("" : "+r"(group->entries[row]));
    return (const void *)(group->tile + group->entries[row] * (LR_LINE / LR_ROW_STEP));
}

/* From anywhere; of 8 or 16 bits. */
INLINE vector_u32 load_as_u32(const void *from, lr_type type);

/* From anywhere; of 8 or 16 bits, or int32, float32 or float64. */
INLINE vector_f64 load_as_f64(const void *from, lr_type type);

/* The lower or upper half of the lanes, widened. They must be below 2^31. */
INLINE vector_f64 widen_u32(vector_u32 value, bool upper);

/* Writes words 0, 16, 1, 17 and so on of a line from anywhere, each less `low`. */
INLINE void zip_halves(const void *from, uint16_t low, vector_u32 *line);

/* The lower or upper 32 bits of each lane of two vectors. */
INLINE vector_u32 join_halves(const vector_i64 *pair, bool upper);

/* Rounded once. */
INLINE vector_f64 multiply_add(vector_f64 value, double factor, vector_f64 addend);

INLINE vector_f32 multiply_add_f32(vector_f32 value, vector_f32 factor, vector_f32 addend);

/* 1 / sqrt(value), to 1 part in 2^11. */
INLINE vector_f32 rough_inverse_root(vector_f32 value);

INLINE void store_i64_as_u16(void *to, vector_i64 value);

/* The upper 16 bits of each square. */
INLINE vector_u16 square_high(vector_u16 value);

/* Multiplies signed 16-bit halves, and adds the two products in each lane. */
INLINE vector_u32 multiply_halves(vector_u32 a, vector_u32 b);

/* 1 << amount, or 0 from 16 up. */
INLINE vector_u16 bit_at(vector_u16 amount);

INLINE vector_u16 count_if_above(vector_u16 count, vector_u16 value, vector_u16 limit);
INLINE vector_i64 count_if_reached(vector_i64 count, vector_f64 value, vector_f64 edge);

/* Doubles each lane of one part of a line, and adds the bit that has its number in the line. */
INLINE vector_u32 shift_in_bits(vector_u32 value, const uint16_t *bits, size_t part);

/* bins[bin] gets that bin of WORDS rows. */
INLINE void transpose_counts(const lr_bin_counts *rows, vector_u32 *bins);

INLINE bool any_above(vector_f64 value, double limit);

/* Returns the low bit of a + b + c, and sets the high one. */
INLINE vector_u32 add_bits(vector_u32 a, vector_u32 b, vector_u32 c, vector_u32 *carry);

#endif
