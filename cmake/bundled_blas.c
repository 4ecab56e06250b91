/* The wheel's own OpenBLAS. Naming each function makes the linker take it from the archive. */
#include "base/blas.h"

#define WANT(name) __asm__(".globl " #name);
LR_BLAS_FUNCTIONS(WANT)
