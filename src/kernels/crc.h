/* Shortens a message without changing its remainder under a CRC of 32 reflected bits. See Gopal and
 * others, Fast CRC Computation for Generic Polynomials Using PCLMULQDQ Instruction. */
#ifndef LR_KERNELS_CRC_H
#define LR_KERNELS_CRC_H

#include <stddef.h>
#include <stdint.h>

enum { LR_FOLDED_BYTES = 256 };

/* Folds `count` further blocks of that size into the first. `powers` are the remainders of
 * x^(8 * (LR_FOLDED_BYTES + 4)) and x^(8 * (LR_FOLDED_BYTES - 4)). Needs lr_has_wide_clmul(). */
typedef void lr_crc_fold(void *first, const char *further, size_t count, const uint32_t powers[2]);
lr_crc_fold lr_crc_fold_avx2, lr_crc_fold_avx512;

#endif
