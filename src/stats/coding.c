#include "stats/coding.h"

#include "base/matrix.h"
#include "base/sizes.h"
#include "stats/grid.h"

#include <math.h>

#define GREATEST_UNIT 0x1p8 /* no multiple of it overflows or loses digits */

lr_coding lr_coding_of_type(lr_type type)
{
    switch (type) {
    case LR_I8: return (lr_coding){LR_TILE_U8, 1, .low = INT8_MIN};
    case LR_U8: return (lr_coding){LR_TILE_U8, 1, .low = 0};
    case LR_I16: return (lr_coding){LR_TILE_U16, 1, .low = INT16_MIN};
    case LR_U16: return (lr_coding){LR_TILE_U16, 1, .low = 0};
    case LR_F32: return (lr_coding){LR_TILE_F32, 1, .low = 0};
    default: return (lr_coding){LR_TILE_F64, 1, .low = 0};
    }
}

enum { SURVEYED_COLUMNS = 64, SURVEYED_ROWS = 16 };

typedef struct {
    double unit; /* the greatest power of two that divides them all */
    double least, greatest;
    size_t count;
    double values[SURVEYED_COLUMNS * SURVEYED_ROWS];
} first_samples;

/* False unless all are finite. The unit is 0 if none from LR_LEAST_UNIT up divides them. */
static bool survey(lr_matrix traces, first_samples *seen)
{
    *seen = (first_samples){.unit = GREATEST_UNIT};
    size_t columns = lr_min(traces.columns, SURVEYED_COLUMNS);
    for (size_t row = 0; row < lr_min(traces.rows, SURVEYED_ROWS); row++, seen->count += columns) {
        lr_to_doubles(lr_matrix_row(traces, row), traces.type, columns, seen->values + seen->count);
    }
    for (size_t i = 0; i < seen->count; i++) {
        double value = seen->values[i];
        if (!isfinite(value)) {
            return false;
        }
        while (seen->unit > 0 && floor(value / seen->unit) * seen->unit != value) {
            seen->unit = seen->unit > LR_LEAST_UNIT ? seen->unit / 2 : 0;
        }
        seen->least = fmin(value, seen->least);
        seen->greatest = fmax(value, seen->greatest);
    }
    return true;
}

static size_t list_exact(lr_type type, const first_samples *seen, lr_coding *codings)
{
    lr_coding own = lr_coding_of_type(type);
    const lr_coding narrower[] = {
        {LR_TILE_U8, .unit = seen->unit},
        {LR_TILE_U16, own.type == LR_TILE_U16 ? 1 : seen->unit, .is_short = true},
        {LR_TILE_U16, .unit = seen->unit}};
    size_t count = 0;
    for (size_t i = 0; i < LR_COUNT_OF(narrower); i++) {
        lr_coding coding = narrower[i];
        double range = coding.unit * (1 << lr_coding_bits(coding));
        /* Later samples may be negative. If these are small, words have room for a sign. */
        bool is_signed =
            seen->least < 0 || (coding.type == LR_TILE_U16 && seen->greatest < range / 4);
        coding.low = is_signed && type != LR_U16 ? -range / 2 : 0;
        if (lr_coding_bits(coding) < lr_coding_bits(own) && seen->least >= coding.low &&
            seen->greatest < coding.low + range) {
            codings[count++] = coding;
        }
    }
    return count;
}

/* Each has the grid's level in the middle of its range. */
static size_t list_rounded(first_samples *seen, lr_coding *codings)
{
    lr_coding grid;
    size_t count = 0;
    bool found = lr_grid_fit(seen->values, seen->count, &grid);
    for (size_t i = 0; found && i + 1 < LR_MOST_CODINGS; i++) {
        lr_coding coding = grid;
        coding.type = i ? LR_TILE_U16 : LR_TILE_U8;
        coding.is_short = i == 1;
        double half = grid.unit * (1 << (lr_coding_bits(coding) - 1));
        coding.low -= half;
        if (seen->values[0] > coding.low && seen->values[seen->count - 1] < grid.low + half) {
            codings[count++] = coding;
        }
    }
    return count;
}

void lr_codings_guess(lr_matrix traces, lr_coding *codings)
{
    lr_coding own = lr_coding_of_type(traces.type);
    size_t count = 0;
    first_samples seen;
    if (own.type != LR_TILE_U8 && lr_kernels_take(traces.type) &&
        traces.columns > lr_coding_lanes(own) && survey(traces, &seen)) {
        count = list_exact(traces.type, &seen, codings);
        /* With fewer traces, the sums take less time than scoring them. */
        if (count == 0 && traces.type == LR_F32 && traces.rows >= LR_TILE_ROWS) {
            count = list_rounded(&seen, codings);
        }
    }
    codings[count] = own;
}
