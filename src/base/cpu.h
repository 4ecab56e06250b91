/* Which instruction set's kernels may run. */
#ifndef LR_BASE_CPU_H
#define LR_BASE_CPU_H

#include <stdbool.h>

typedef enum { LR_ISA_SCALAR, LR_ISA_AVX2, LR_ISA_AVX512 } lr_isa;

/* The best that this CPU runs and LEAKRANK_ISA allows. AVX2 includes FMA and BMI2; AVX-512 means
 * F, BW, DQ and VL. */
lr_isa lr_isa_in_use(void);

typedef enum { LR_AES_PORTABLE, LR_AES_NI, LR_AES_VAES256, LR_AES_VAES512 } lr_aes_isa;

/* The same for AES. A CPU may have AES-NI without AVX2; only the cap "scalar" forbids it. */
lr_aes_isa lr_aes_isa_in_use(void);

/* Whether carry-less products of whole vectors may be used. */
bool lr_has_wide_clmul(void);

#endif
