#include "kernels/kernels.h"

#include "base/cpu.h"

lr_kernels lr_kernels_in_use(void)
{
    lr_kernels kernels;
    lr_kernels_fill_scalar(&kernels);
#ifdef __x86_64__
    lr_isa isa = lr_isa_in_use();
    if (isa >= LR_ISA_AVX2) {
        lr_kernels_fill_avx2(&kernels);
    }
    if (isa >= LR_ISA_AVX512) {
        lr_kernels_fill_avx512(&kernels);
    }
#endif
    return kernels;
}
