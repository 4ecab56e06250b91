#include "base/cpu.h"

#include <leakrank/base.h>

#include <stdlib.h>
#include <string.h>

static const char *const isa_names[] = {"scalar", "avx2", "avx512"};

static lr_isa supported_isa(void)
{
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
        __builtin_cpu_supports("bmi2")) {
        bool avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
                      __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
        return avx512 ? LR_ISA_AVX512 : LR_ISA_AVX2;
    }
#endif
    return LR_ISA_SCALAR;
}

lr_isa lr_isa_in_use(void)
{
    lr_isa supported = supported_isa();
    const char *requested = getenv("LEAKRANK_ISA");
    if (!requested || !*requested) {
        return supported;
    }
    lr_isa cap = LR_ISA_AVX512;
    while (cap > LR_ISA_SCALAR && strcmp(requested, isa_names[cap]) != 0) {
        cap--;
    }
    return cap < supported ? cap : supported;
}

const char *lr_instruction_set(void)
{
    return isa_names[lr_isa_in_use()];
}
