#include "kernels/crc.h"

#ifdef __x86_64__
#include <immintrin.h>

typedef __m256i vector;
#define FOLD lr_crc_fold_avx2
#define MULTIPLY _mm256_clmulepi64_epi128

#include "kernels/crc_vector.h"
#endif
