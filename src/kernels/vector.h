/* The vector kernels are written once, over these types. avx2.c and avx512.c each define
 * VECTOR_BYTES, include this file, and supply the few operations that C's operators lack. */
#ifndef LR_KERNELS_VECTOR_H
#define LR_KERNELS_VECTOR_H

#include "kernels/kernels.h"

#define PARTS ((size_t)LR_LINE / VECTOR_BYTES) /* vectors in a line */
#define DOUBLES ((size_t)VECTOR_BYTES / 8)     /* in a vector */

typedef uint16_t vector_u16 __attribute__((vector_size(VECTOR_BYTES), may_alias));
typedef uint32_t vector_u32 __attribute__((vector_size(VECTOR_BYTES), may_alias));
typedef int64_t vector_i64 __attribute__((vector_size(VECTOR_BYTES), may_alias));
typedef double vector_f64 __attribute__((vector_size(VECTOR_BYTES), may_alias));
typedef double unaligned_f64 __attribute__((vector_size(VECTOR_BYTES), may_alias, aligned(8)));

#define INLINE static inline __attribute__((always_inline))

/* Arrays of vectors stay in registers only if every loop over them is unrolled. */
#define UNROLLED _Pragma("GCC unroll 16")

/* Each loads as many elements as its result has. */
INLINE vector_u32 load_u8_as_u32(const void *from);

/* From anywhere; of 8 or 16 bits, or float32 or float64. */
INLINE vector_f64 load_as_f64(const void *from, lr_type type);

/* The lower or upper half of the lanes, widened. The 32-bit ones must be below 2^31. */
INLINE vector_u32 widen_u16(vector_u16 value, bool upper);
INLINE vector_f64 widen_u32(vector_u32 value, bool upper);

/* The lower or upper half of even[0], odd[0], even[1], odd[1] and so on. */
INLINE vector_u32 interleave(vector_u32 even, vector_u32 odd, bool upper);

INLINE void store_i64_as_u16(void *to, vector_i64 value);

/* Of values below 2^15. */
INLINE vector_u32 square_u32(vector_u32 value);

/* 1 << amount, or 0 from 16 up. */
INLINE vector_u16 bit_at(vector_u16 amount);

INLINE vector_u16 count_if_above(vector_u16 count, vector_u16 value, vector_u16 limit);
INLINE vector_i64 count_if_reached(vector_i64 count, vector_f64 value, vector_f64 edge);

/* Doubles each lane, and adds the bit of `bits` that has the lane's number. */
INLINE vector_u32 shift_in_bits(vector_u32 value, unsigned bits);

INLINE bool any_above(vector_f64 value, double limit);

/* Returns the low bit of a + b + c, and sets the high one. */
INLINE vector_u32 add_bits(vector_u32 a, vector_u32 b, vector_u32 c, vector_u32 *carry);

#endif
