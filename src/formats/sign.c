#include "formats/sign.h"

#include "base/error.h"
#include "base/sizes.h"

#include <stdlib.h>

enum { PROBES = 64, PROBE_SAMPLES = 8192, FAR_APART = 192 };

/* The same sample of neighbouring traces seldom jumps across most of the range. Under the wrong
 * sign it does so whenever the signal crosses the point where that reading wraps. */
lr_status lr_sign_seems_wrong(lr_source *samples, bool *wrong, lr_error *error)
{
    size_t probes = lr_min(PROBES, samples->rows - 1);
    size_t width = lr_min(PROBE_SAMPLES, samples->columns);
    size_t signed_jumps = 0, unsigned_jumps = 0;
    for (size_t i = 0; i < probes; i++) {
        size_t row = lr_even_part(samples->rows - 1, probes, i).begin;
        size_t column = (samples->columns - width) * i / lr_max(probes - 1, 1);
        uint8_t pair[2 * PROBE_SAMPLES];
        LR_TRY(samples->read(samples, (lr_range){row, row + 2}, (lr_range){column, column + width},
                             pair, error));
        for (size_t j = 0; j < width; j++) {
            signed_jumps += abs((int8_t)pair[j] - (int8_t)pair[width + j]) > FAR_APART;
            unsigned_jumps += abs(pair[j] - pair[width + j]) > FAR_APART;
        }
    }
    *wrong = samples->type == LR_I8 ? signed_jumps > 4 * unsigned_jumps + 8
                                    : unsigned_jumps > 4 * signed_jumps + 8;
    return LR_OK;
}
