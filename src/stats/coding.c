#include "stats/coding.h"

#include "base/matrix.h"
#include "base/sizes.h"

#include <math.h>

/* Between these, no unit's square or multiple overflows or loses digits. */
#define LEAST_UNIT 0x1p-40
#define GREATEST_UNIT 0x1p8

lr_coding lr_coding_of_type(lr_type type)
{
    switch (type) {
    case LR_I8: return (lr_coding){LR_TILE_U8, 1, INT8_MIN};
    case LR_U8: return (lr_coding){LR_TILE_U8, 1, 0};
    case LR_I16: return (lr_coding){LR_TILE_U16, 1, INT16_MIN};
    case LR_U16: return (lr_coding){LR_TILE_U16, 1, 0};
    case LR_F32: return (lr_coding){LR_TILE_F32, 1, 0};
    default: return (lr_coding){LR_TILE_F64, 1, 0};
    }
}

typedef struct {
    double unit; /* the greatest power of two that divides them all */
    double least, greatest;
} first_samples;

/* False if no unit from LEAST_UNIT up divides them all. */
static bool survey(lr_matrix traces, first_samples *seen)
{
    enum { COLUMNS = 64, ROWS = 16 };
    *seen = (first_samples){GREATEST_UNIT, 0, 0};
    size_t columns = lr_min(traces.columns, COLUMNS);
    for (size_t row = 0; row < lr_min(traces.rows, ROWS); row++) {
        double values[COLUMNS];
        lr_to_doubles(lr_matrix_row(traces, row), traces.type, columns, values);
        for (size_t i = 0; i < columns; i++) {
            while (floor(values[i] / seen->unit) * seen->unit != values[i]) {
                seen->unit /= 2;
                if (seen->unit < LEAST_UNIT) {
                    return false;
                }
            }
            seen->least = values[i] < seen->least ? values[i] : seen->least;
            seen->greatest = values[i] > seen->greatest ? values[i] : seen->greatest;
        }
    }
    return true;
}

void lr_codings_guess(lr_matrix traces, lr_coding *codings)
{
    lr_coding own = lr_coding_of_type(traces.type);
    size_t count = 0;
    first_samples seen;
    if (own.type != LR_TILE_U8 && lr_kernels_take(traces.type) &&
        traces.columns > lr_coding_lanes(own) && survey(traces, &seen)) {
        for (lr_tile_type type = LR_TILE_U8; type <= LR_TILE_U16 && type < own.type; type++) {
            double range = seen.unit * (type == LR_TILE_U8 ? 1 << 8 : 1 << 16);
            /* Later samples may be negative. If these are small, 16 bits have room for a sign. */
            bool is_signed = seen.least < 0 || (type == LR_TILE_U16 && seen.greatest < range / 4);
            double low = is_signed ? -range / 2 : 0;
            if (seen.least >= low && seen.greatest < low + range) {
                codings[count++] = (lr_coding){type, seen.unit, low};
            }
        }
    }
    codings[count] = own;
}
