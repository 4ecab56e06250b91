#include "base/cpu.h"

#include <leakrank/base.h>

#include <stdlib.h>
#include <string.h>

#ifdef __x86_64__
#include <cpuid.h>
#endif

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

static lr_isa allowed_isa(void)
{
    const char *requested = getenv("LEAKRANK_ISA");
    lr_isa cap = LR_ISA_AVX512;
    while (requested && *requested && cap > LR_ISA_SCALAR &&
           strcmp(requested, isa_names[cap]) != 0) {
        cap--;
    }
    return cap;
}

lr_isa lr_isa_in_use(void)
{
    lr_isa supported = supported_isa(), cap = allowed_isa();
    return cap < supported ? cap : supported;
}

lr_aes_isa lr_aes_isa_in_use(void)
{
#ifdef __x86_64__
    if (allowed_isa() > LR_ISA_SCALAR && __builtin_cpu_supports("aes") &&
        __builtin_cpu_supports("ssse3")) {
        /* Clang 14's __builtin_cpu_supports() does not know VAES. */
        unsigned eax, ebx, ecx, edx;
        lr_isa isa = lr_isa_in_use();
        if (isa > LR_ISA_SCALAR && __get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx) &&
            (ecx & bit_VAES)) {
            return isa == LR_ISA_AVX512 ? LR_AES_VAES512 : LR_AES_VAES256;
        }
        return LR_AES_NI;
    }
#endif
    return LR_AES_PORTABLE;
}

bool lr_has_wide_clmul(void)
{
#ifdef __x86_64__
    return lr_isa_in_use() > LR_ISA_SCALAR && __builtin_cpu_supports("vpclmulqdq");
#else
    return false;
#endif
}

const char *lr_instruction_set(void)
{
    return isa_names[lr_isa_in_use()];
}
