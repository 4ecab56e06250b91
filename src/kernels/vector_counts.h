/* Binning, and bit-sliced counting. */
#include "kernels/packing.h"
#include "kernels/vector.h"

static void bin_words(lr_words *rows, size_t count, const lr_words *base, const lr_words *limits,
                      size_t limit_count)
{
    vector_u16 *values = (vector_u16 *)rows;
    for (size_t i = 0; i < count * PARTS; i++) {
        vector_u16 value = values[i];
        vector_u16 bin = ((const vector_u16 *)base)[i % PARTS];
        for (size_t limit = 0; limit < limit_count; limit++) {
            bin = count_if_above(bin, value, ((const vector_u16 *)&limits[limit])[i % PARTS]);
        }
        values[i] = bin;
    }
}

static void bin_doubles(const double *values, size_t count, const double *edges, size_t edge_count,
                        lr_words *bins)
{
    enum { VECTORS = LR_WORDS / DOUBLES };
    const vector_f64 *value = (const vector_f64 *)values;
    for (size_t row = 0; row < count; row++, value += VECTORS) {
        vector_i64 bin[VECTORS] = {0};
        for (size_t edge = 0; edge < edge_count; edge++) {
            UNROLLED for (size_t i = 0; i < VECTORS; i++)
            {
                bin[i] = count_if_reached(bin[i], value[i],
                                          ((const vector_f64 *)edges)[edge * VECTORS + i]);
            }
        }
        UNROLLED for (size_t i = 0; i < VECTORS; i++)
        {
            store_i64_as_u16(&bins[row].lane[i * DOUBLES], bin[i]);
        }
    }
}

static void one_hot(const lr_words *bins, size_t count, unsigned first, lr_words *bits)
{
    for (size_t i = 0; i < count * PARTS; i++) {
        ((vector_u16 *)bits)[i] = bit_at(((const vector_u16 *)bins)[i] - (uint16_t)first);
    }
}

enum { RUN_PLANES = 6, LONGEST_COUNTED_RUN = (1 << RUN_PLANES) - LR_ROW_GROUP };

/* Carry-save adders, as in Harley and Seal's population count: four rows cost three adders and one
 * ripple through the upper digits. */
INLINE void count_group(vector_u32 *digits, row_group *group, size_t part)
{
    vector_u32 twos[2];
    UNROLLED for (size_t i = 0; i < 2; i++)
    {
        digits[0] = add_bits(digits[0], line_of(group, 2 * i)[part],
                             line_of(group, 2 * i + 1)[part], &twos[i]);
    }
    vector_u32 carry;
    digits[1] = add_bits(digits[1], twos[0], twos[1], &carry);
    UNROLLED for (size_t plane = 2; plane < RUN_PLANES; plane++)
    {
        vector_u32 digit = digits[plane];
        digits[plane] = digit ^ carry;
        carry &= digit;
    }
}

INLINE void add_run(vector_u32 *counters, unsigned planes, const vector_u32 *digits)
{
    vector_u32 carry = {0};
    UNROLLED for (size_t plane = 0; plane < RUN_PLANES; plane++)
    {
        if (plane < planes) {
            counters[plane * PARTS] =
                add_bits(counters[plane * PARTS], digits[plane], carry, &carry);
        }
    }
    for (size_t plane = RUN_PLANES; plane < planes; plane++) {
        vector_u32 digit = counters[plane * PARTS];
        counters[plane * PARTS] = digit ^ carry;
        carry &= digit;
    }
}

static void count_classes(const lr_words *tile, lr_partition partition, lr_words *counters,
                          unsigned planes, lr_packing *next)
{
    const uint16_t *row = partition.rows;
    for (size_t c = 0; c < partition.classes; c++, counters += planes) {
        lr_look_ahead(row, next);
        for (const uint16_t *end = row + lr_padded_size(partition.sizes[c]); row < end;) {
            const uint16_t *run_end =
                end - row > LONGEST_COUNTED_RUN ? row + LONGEST_COUNTED_RUN : end;
            vector_u32 digits[PARTS][RUN_PLANES] = {0};
            for (; row < run_end; row += LR_ROW_GROUP) {
                row_group group = group_at(tile, row);
                UNROLLED for (size_t part = 0; part < PARTS; part++)
                {
                    count_group(digits[part], &group, part);
                }
            }
            UNROLLED for (size_t part = 0; part < PARTS; part++)
            {
                add_run((vector_u32 *)counters + part, planes, digits[part]);
            }
        }
    }
}

INLINE void unslice_lanes(size_t lanes, const lr_words *counters, unsigned planes, size_t classes,
                          size_t lane, lr_bin_counts *counts)
{
    for (size_t c = 0; c < classes; c++, counters += planes) {
        vector_u32 sum[LR_UNSLICED * PARTS] = {0};
        _Pragma("GCC unroll 1") for (unsigned plane = planes; plane-- > 0;)
        {
            UNROLLED for (size_t i = 0; i < lanes * PARTS; i++)
            {
                sum[i] = shift_in_bits(sum[i], &counters[plane].lane[lane + i / PARTS], i % PARTS);
            }
        }
        UNROLLED for (size_t i = 0; i < lanes * PARTS; i++)
        {
            ((vector_u32 *)&counts[i / PARTS * classes + c])[i % PARTS] = sum[i];
        }
    }
}

static void unslice(const lr_words *counters, unsigned planes, size_t classes, size_t lane,
                    size_t lanes, lr_bin_counts *counts)
{
    if (lanes == 1) {
        unslice_lanes(1, counters, planes, classes, lane, counts);
    } else {
        unslice_lanes(LR_UNSLICED, counters, planes, classes, lane, counts);
    }
}

static void fill_counts(lr_kernels *kernels)
{
    kernels->bin_words = bin_words;
    kernels->bin_doubles = bin_doubles;
    kernels->one_hot = one_hot;
    kernels->count_classes = count_classes;
    kernels->unslice = unslice;
}
