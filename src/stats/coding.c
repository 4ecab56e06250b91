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
    case LR_I8: return (lr_coding){LR_TILE_U8, 1, INT8_MIN, false};
    case LR_U8: return (lr_coding){LR_TILE_U8, 1, 0, false};
    case LR_I16: return (lr_coding){LR_TILE_U16, 1, INT16_MIN, false};
    case LR_U16: return (lr_coding){LR_TILE_U16, 1, 0, false};
    case LR_F32: return (lr_coding){LR_TILE_F32, 1, 0, false};
    default: return (lr_coding){LR_TILE_F64, 1, 0, false};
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
        const lr_coding narrower[] = {
            {LR_TILE_U8, seen.unit, 0, false},
            {LR_TILE_U16, own.type == LR_TILE_U16 ? 1 : seen.unit, 0, true},
            {LR_TILE_U16, seen.unit, 0, false}};
        for (size_t i = 0; i < LR_COUNT_OF(narrower); i++) {
            lr_coding coding = narrower[i];
            double range = coding.unit * (1 << lr_coding_bits(coding));
            /* Later samples may be negative. If these are small, words have room for a sign. */
            bool is_signed =
                seen.least < 0 || (coding.type == LR_TILE_U16 && seen.greatest < range / 4);
            coding.low = is_signed && traces.type != LR_U16 ? -range / 2 : 0;
            if (lr_coding_bits(coding) < lr_coding_bits(own) && seen.least >= coding.low &&
                seen.greatest < coding.low + range) {
                codings[count++] = coding;
            }
        }
    }
    codings[count] = own;
}
