/* A block of traces on its way into tiles. Packing waits for main memory, and summing does not, so
 * a kernel that sums one block packs a few rows of the next after every few classes. */
#ifndef LR_KERNELS_PACKING_H
#define LR_KERNELS_PACKING_H

#include "base/matrix.h"
#include "kernels/kernels.h"

#include <string.h>

/* Constants that convert floats to codes with one addition. Adding 1.5 * 2^23 units to a float, or
 * 1.5 * 2^52 to a double, rounds it to a whole number of units and leaves that number in the lowest
 * bits, above those of `zero`. The same addition takes off the coding's `low`. The sample was a
 * whole number of units exactly if subtracting the addend gives it back. */
typedef struct {
    int32_t low;
    unsigned shift;
    float single_addend;
    uint32_t single_zero;
    double double_addend;
    uint64_t double_zero;
    /* Rounded samples are first taken from the middle code's level, and divided by the unit. */
    bool is_rounded;
    float middle, unit, inverse, share, least;
} lr_coder;

static inline lr_coder lr_coder_for(lr_coding coding, lr_type type)
{
    if (lr_type_is_integer(type)) {
        return (lr_coder){.low = (int32_t)coding.low,
                          .shift = (unsigned)__builtin_ctz((unsigned)coding.unit)};
    }
    lr_coder made = {.is_rounded = coding.rounding.share > 0};
    if (made.is_rounded) {
        double half = 1 << (lr_coding_bits(coding) - 1);
        made.middle = (float)(coding.low + half * coding.unit);
        made.unit = (float)coding.unit;
        made.inverse = (float)(1 / coding.unit);
        made.share = (float)coding.rounding.share;
        made.least = (float)coding.rounding.least;
        coding.unit = 1;
        coding.low = -half;
    }
    float single_zero = (float)(0x1.8p23 * coding.unit);
    double double_zero = 0x1.8p52 * coding.unit;
    made.single_addend = single_zero - (float)coding.low;
    made.double_addend = double_zero - coding.low;
    memcpy(&made.single_zero, &single_zero, sizeof single_zero);
    memcpy(&made.double_zero, &double_zero, sizeof double_zero);
    return made;
}

struct lr_packing {
    /* A row's last, partial line goes through this, with samples after it that have a code. */
    _Alignas(LR_LINE) double tail[LR_LINE];
    uint32_t code_bits[LR_CODE_WORDS]; /* the union; too many of them mean a sample without code */
    lr_matrix rest;                    /* the rows not yet packed */
    char *line;                        /* of the first of those, in the first tile */
    size_t whole_lines, tail_bytes;    /* of a row */
    lr_coding coding;
    lr_coder coder;
    const double *origins; /* for a float64 tile */
    void (*pack)(lr_packing *packing, size_t rows);
    size_t rows_at_a_time, period, countdown; /* the last two in classes */
};

/* The next rows, at most so many, which the caller must put at `*line`, `bytes` apart. */
static inline lr_matrix lr_packing_take(lr_packing *packing, size_t rows, size_t bytes, char **line)
{
    lr_matrix taken = packing->rest;
    taken.rows = rows < taken.rows ? rows : taken.rows;
    *line = packing->line;
    packing->line += taken.rows * bytes;
    packing->rest.rows -= taken.rows;
    if (packing->rest.rows) {
        packing->rest.data = lr_matrix_row(taken, taken.rows);
    }
    return taken;
}

enum { LR_ROWS_AHEAD = 12 }; /* more could overfill one set of the first-level cache */
enum { LR_LIST_AHEAD = 16 * LR_LINE };

/* Before each class. The hardware is too busy with the tile to foresee the list of rows. */
static inline void lr_look_ahead(const uint16_t *row, lr_packing *next)
{
    lr_prefetch(row, LR_LIST_AHEAD);
    if (--next->countdown == 0) {
        next->countdown = next->period;
        next->pack(next, next->rows_at_a_time);
    }
}

#endif
