#include "io/sign.h"

#include "base/error.h"
#include "base/sizes.h"

#include <stdlib.h>

enum { PROBES = 64, PROBE_BYTES = 8192 };

static bool are_far_apart(uint8_t a, uint8_t b)
{
    return abs(a - b) > 192;
}

/* A sample seldom jumps across most of its range from one trace to the next. Read with the wrong
 * sign it does so often: whenever the signal crosses the value at which that reading wraps. */
lr_status lr_sign_seems_wrong(lr_source *samples, bool *wrong, lr_error *error)
{
    lr_type type = samples->type;
    bool is_signed = type == LR_I8 || type == LR_I16 || type == LR_I32;
    bool is_unsigned = type == LR_U8 || type == LR_U16 || type == LR_U32;
    size_t probes = is_signed || is_unsigned ? lr_min(PROBES, samples->rows - 1) : 0;
    size_t size = lr_type_size(type), width = lr_min(PROBE_BYTES / size, samples->columns);
    size_t signed_jumps = 0, unsigned_jumps = 0;
    for (size_t i = 0; i < probes; i++) {
        size_t row = lr_even_part(samples->rows - 1, probes, i).begin;
        size_t column = (samples->columns - width) * i / lr_max(probes - 1, 1);
        _Alignas(uint32_t) uint8_t pair[2 * PROBE_BYTES];
        LR_TRY(samples->read(samples, (lr_range){row, row + 2}, (lr_range){column, column + width},
                             pair, error));
        for (size_t top = size - 1; top < width * size; top += size) { /* each highest byte */
            uint8_t a = pair[top], b = pair[width * size + top];
            signed_jumps += are_far_apart(a ^ 0x80, b ^ 0x80);
            unsigned_jumps += are_far_apart(a, b);
        }
    }
    *wrong =
        is_signed ? signed_jumps > 4 * unsigned_jumps + 8 : unsigned_jumps > 4 * signed_jumps + 8;
    return LR_OK;
}
