/* The constants with which the kernel `pack` turns samples into codes. */
#ifndef LR_KERNELS_CODER_H
#define LR_KERNELS_CODER_H

#include "base/matrix.h"
#include "kernels/kernels.h"

#include <string.h>

/* Adding 1.5 * 2^23 steps to a float, or 1.5 * 2^52 to a double, leaves its nearest number of steps
 * in the lowest bits, above those of `zero`. The coding's `low` is taken off in the same addition.
 * The number was whole just if subtracting the addend gives the sample back. */
typedef struct {
    int32_t low;
    unsigned shift;
    float single_addend;
    uint32_t single_zero;
    double double_addend;
    uint64_t double_zero;
} lr_coder;

static inline lr_coder lr_coder_for(lr_coding coding, lr_type type)
{
    if (lr_type_is_integer(type)) {
        return (lr_coder){.low = (int32_t)coding.low,
                          .shift = (unsigned)__builtin_ctz((unsigned)coding.step)};
    }
    float single_zero = (float)(0x1.8p23 * coding.step);
    double double_zero = 0x1.8p52 * coding.step;
    lr_coder made = {.single_addend = single_zero - (float)coding.low,
                     .double_addend = double_zero - coding.low};
    memcpy(&made.single_zero, &single_zero, sizeof single_zero);
    memcpy(&made.double_zero, &double_zero, sizeof double_zero);
    return made;
}

#endif
