/* Every kernel of every instruction set gives the scalar one's bits. */
#include "check.h"

#include "base/matrix.h"
#include "base/memory.h"
#include "base/random.h"
#include "base/sizes.h"
#include "kernels/kernels.h"
#include "kernels/pairs.h"
#include "stats/tile.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { CLASSES = 16, PLANES = 15 };

typedef struct {
    lr_kernels kernels[2]; /* scalar, and the one under test */
    lr_random random;
    void *tile;
    uint16_t rows[LR_TILE_ROWS + CLASSES * LR_ROW_GROUP], sizes[CLASSES];
    lr_partition partition;
    lr_packing no_packing;
} fixture;

static int set_up(void **state)
{
    setenv("LEAKRANK_ISA", *state, 1);
    fixture *f = lr_allocate_zeroed(1, sizeof *f);
    f->no_packing.countdown = SIZE_MAX;
    lr_kernels_fill_scalar(&f->kernels[0]);
    f->kernels[1] = lr_kernels_in_use();
    f->tile = lr_allocate_zeroed(LR_TILE_BYTES, 1);
    /* Every tail length, the edges of the narrow counters' runs, and all the rest in one class. */
    const uint16_t sizes[CLASSES] = {0,  1,  2, 3,   4,   5,   59,  60,
                                     61, 64, 0, 255, 256, 257, 258, LR_TILE_ROWS - 1285};
    uint16_t *next = f->rows;
    for (size_t c = 0, row = 0; c < CLASSES; c++) {
        f->sizes[c] = sizes[c];
        for (size_t i = 0; i < lr_padded_size(sizes[c]); i++) {
            *next++ = lr_list_entry(i < sizes[c] ? row++ * 7 % LR_TILE_ROWS : LR_PADDING_ROW);
        }
    }
    f->partition = (lr_partition){.rows = f->rows, .sizes = f->sizes, .classes = CLASSES};
    *state = f;
    return 0;
}

static int tear_down(void **state)
{
    fixture *f = *state;
    free(f->tile);
    free(f);
    return 0;
}

static void fill_bytes(fixture *f, void *bytes, size_t size, bool all_ones)
{
    for (size_t i = 0; i < size; i++) {
        ((uint8_t *)bytes)[i] = all_ones ? UINT8_MAX : (uint8_t)lr_random_next(&f->random);
    }
}

static void fill_doubles(fixture *f, void *values, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        ((double *)values)[i] = lr_random_uniform(&f->random) - 0.5;
    }
}

static void fill_tile(fixture *f, lr_tile_type type, bool extreme)
{
    fill_bytes(f, f->tile, LR_TILE_BYTES - LR_LINE, extreme);
    memset((lr_words *)f->tile + LR_PADDING_ROW, 0, LR_LINE);
    for (size_t i = 0; type == LR_TILE_F32 && i < LR_TILE_BYTES / sizeof(float); i++) {
        ((float *)f->tile)[i] = (float)(lr_random_uniform(&f->random) + (extreme ? 30000 : 0));
    }
    if (type == LR_TILE_F64) {
        fill_doubles(f, f->tile, (size_t)LR_TILE_ROWS * LR_PANEL);
    }
}

static void check_sums(fixture *f, bool short_words)
{
    for (unsigned round = 0; round < 2 * (LR_TILE_TYPES + 2); round++) {
        lr_tile_type type = round / 2 % LR_TILE_TYPES;
        bool whole = round / 2 >= LR_TILE_TYPES; /* the codes again, into integer sums */
        size_t line = whole ? LR_CODE_WORDS : LR_PANEL;
        fill_tile(f, type, round % 2);
        bool is_short = short_words && type == LR_TILE_U16;
        for (size_t i = 0; is_short && i < LR_TILE_BYTES / sizeof(uint16_t); i++) {
            ((uint16_t *)f->tile)[i] %= 1 << LR_SHORT_BITS;
        }
        _Alignas(LR_LINE) char out[2][CLASSES * LR_LINE * sizeof(double)] = {0};
        _Alignas(LR_LINE) double squares[2][LR_LINE] = {0};
        double unit = whole ? 4 >> 2 * type : 0.25;
        lr_tile_sums into = {.unit = type <= LR_TILE_U16 ? unit : 1,
                             .is_short = is_short,
                             .type = whole ? LR_I32 : LR_F64,
                             .lanes = (LR_LINE >> type) - (round % 2 ? 0 : line),
                             .stride = LR_LINE};
        for (size_t lane = 0; lane < LR_LINE; lane++) {
            into.offsets[lane] = unit * ((double)(lr_random_next(&f->random) % 65536) - 32768);
        }
        for (size_t i = 0; i < 2; i++) {
            for (size_t panel = 0; panel < LR_COUNT_OF(into.panels); panel++) {
                into.panels[panel] = out[i] + (panel ^ 6) * LR_PANEL * lr_type_size(into.type);
            }
            f->kernels[i].sum_squares[type](f->tile, LR_TILE_ROWS, &into, squares[i]);
            f->kernels[i].sum_classes[type](f->tile, f->partition, &into, &f->no_packing);
            f->kernels[i].sum_classes[type](f->tile, f->partition, &into, &f->no_packing);
        }
        assert_memory_equal(squares[0], squares[1], sizeof squares[0]);
        assert_memory_equal(out[0], out[1], sizeof out[0]);
    }
}

static void sums(void **state)
{
    check_sums(*state, false);
    check_sums(*state, true);
}

/* Packs a line of zeros with one other value, and checks the verdict and that value's code. */
static void check_packing(fixture *f, lr_type type, lr_coding coding, double value)
{
    size_t lanes = LR_LINE >> coding.type, lane = lr_random_next(&f->random) % lanes;
    double values[LR_LINE] = {0}, samples[LR_LINE];
    values[lane] = value;
    lr_from_doubles(values, lanes, type, samples);
    lr_to_doubles(samples, type, lanes, values);
    unsigned bits = 8 << coding.type;
    double code = floor(values[lane] / coding.unit) - coding.low / coding.unit;
    bool fits = fmod(values[lane], coding.unit) == 0 && code >= 0 &&
                code < (coding.is_short ? 16384 : 1 << bits);
    for (size_t i = 0; i < 2; i++) {
        /* The line is whole, or ends at the value. */
        size_t columns = lr_random_next(&f->random) % 2 ? lanes : lane + 1;
        lr_packing line;
        lr_packing_start(&line, &f->kernels[i], lr_matrix_dense(samples, type, 1, columns), coding,
                         NULL, f->tile);
        assert_int_equal(lr_packing_finish(&line), fits);
        uint32_t word = ((uint32_t *)f->tile)[lane % LR_CODE_WORDS];
        assert_true(!fits || (word >> lane / LR_CODE_WORDS * bits) % (1 << bits) == code);
    }
}

static void packing(void **state)
{
    const struct {
        lr_type type;
        lr_coding coding;
    } cases[] = {
        {LR_I8, {LR_TILE_U8, 1, -128, .is_short = false}},
        {LR_U8, {LR_TILE_U8, 1, 0, .is_short = false}},
        {LR_I16, {LR_TILE_U16, 1, -32768, .is_short = false}},
        {LR_U16, {LR_TILE_U16, 1, 0, .is_short = false}},
        {LR_I16, {LR_TILE_U8, 1, -128, .is_short = false}},
        {LR_I16, {LR_TILE_U8, 256, -32768, .is_short = false}},
        {LR_I16, {LR_TILE_U8, 4, 0, .is_short = false}},
        {LR_U16, {LR_TILE_U8, 256, 0, .is_short = false}},
        {LR_F32, {LR_TILE_U8, 1, -128, .is_short = false}},
        {LR_F32, {LR_TILE_U16, 0x1p-10, -32, .is_short = false}},
        {LR_F32, {LR_TILE_U16, 0x1p-40, 0, .is_short = false}},
        {LR_F64, {LR_TILE_U8, 256, 0, .is_short = false}},
        {LR_F64, {LR_TILE_U16, 0x1p-10, -32, .is_short = false}},
        {LR_F64, {LR_TILE_U16, 0x1p-40, 0, .is_short = false}},
        {LR_I16, {LR_TILE_U16, 1, -8192, .is_short = true}},
        {LR_I16, {LR_TILE_U16, 1, 0, .is_short = true}},
        {LR_U16, {LR_TILE_U16, 1, 0, .is_short = true}},
        {LR_F32, {LR_TILE_U16, 0x1p-10, -8, .is_short = true}},
    };
    const double steps[] = {0,           1,           77,       127,    128,      129,      255,
                            256,         32767,       32768,    32769,  65535,    65536,    0.5,
                            1 + 0x1p-23, 1 + 0x1p-52, 0x1p-100, 0x1p22, 0x1.8p23, 0x1.8p24, 0x1p32,
                            0x1p32 + 5,  0x1p51,      0x1.8p53, 0x1p80, INFINITY, NAN,      8191,
                            8192,        8193,        16383,    16384};
    for (size_t c = 0; c < LR_COUNT_OF(cases); c++) {
        for (size_t i = 0; i < 2 * LR_COUNT_OF(steps); i++) {
            double value = steps[i / 2] * cases[c].coding.unit;
            check_packing(*state, cases[c].type, cases[c].coding, i % 2 ? -value : value);
        }
    }
}

static void counting(void **state)
{
    fixture *f = *state;
    for (unsigned extreme = 0; extreme < 2; extreme++) {
        fill_tile(f, LR_TILE_U16, extreme);
        lr_words counters[2][CLASSES * PLANES] = {0};
        lr_bin_counts counts[2][(1 + LR_UNSLICED) * CLASSES];
        for (size_t i = 0; i < 2; i++) {
            f->kernels[i].count_classes(f->tile, f->partition, counters[i], PLANES, &f->no_packing);
            f->kernels[i].count_classes(f->tile, f->partition, counters[i], PLANES, &f->no_packing);
            f->kernels[i].unslice(counters[i], PLANES, CLASSES, 29, 1, counts[i]);
            f->kernels[i].unslice(counters[i], PLANES, CLASSES, 28, LR_UNSLICED,
                                  counts[i] + CLASSES);
        }
        assert_memory_equal(counters[0], counters[1], sizeof counters[0]);
        assert_memory_equal(counts[0], counts[1], sizeof counts[0]);
        assert_memory_equal(counts[0], &counts[0][(size_t)2 * CLASSES], CLASSES * sizeof **counts);
        for (size_t c = 0; extreme && c < CLASSES; c++) {
            assert_int_equal(counts[0][c].lane[9], 2 * f->sizes[c]);
        }
    }
}

static void binning(void **state)
{
    enum { ROWS = 50, EDGES = 40 };
    fixture *f = *state;
    lr_words limits[EDGES], base = {{3, 0, 65500}};
    _Alignas(LR_LINE) double values[ROWS * LR_WORDS];
    fill_tile(f, LR_TILE_U16, false);
    memcpy(limits, f->tile, sizeof limits); /* so that some values lie on an edge */
    fill_doubles(f, values, LR_COUNT_OF(values));
    lr_words out[2][3][ROWS];
    for (size_t i = 0; i < 2; i++) {
        memcpy(out[i][0], f->tile, sizeof out[i][0]);
        f->kernels[i].bin_words(out[i][0], ROWS, &base, limits, EDGES);
        f->kernels[i].bin_doubles(values, ROWS, values, EDGES, out[i][1]);
        f->kernels[i].one_hot(out[i][0], ROWS, 16, out[i][2]);
    }
    assert_memory_equal(out[0], out[1], sizeof out[0]);
}

static void scoring(void **state)
{
    fixture *f = *state;
    for (size_t count = 16; count <= 256; count *= 4) {
        double filter[256], peaks[256];
        uint32_t integer_filter[256];
        fill_tile(f, LR_TILE_F64, false);
        fill_doubles(f, filter, count);
        fill_doubles(f, peaks, count);
        fill_bytes(f, integer_filter, sizeof integer_filter, false);
        size_t sizes[256];
        for (size_t i = 0; i < count; i++) {
            sizes[i] = integer_filter[i];
        }
        const lr_panel *in = f->tile;
        static struct {
            lr_panel centred[2][256], transformed[256], product[12], solved[11], squares;
            lr_bin_counts counts[256];
            uint16_t higher[256];
            size_t found;
        } out[2];
        for (size_t i = 0; i < 2; i++) {
            const lr_kernels *kernels = &f->kernels[i];
            kernels->centre(f->tile, LR_F64, 1, 32, sizes, count, in + 1, in + 2,
                            out[i].centred[0]);
            kernels->centre(f->tile, LR_I32, 0.37, 32, sizes, count, in + 1, in + 2,
                            out[i].centred[1]);
            kernels->walsh_panels(in, NULL, count, out[i].transformed);
            kernels->walsh_panels(out[i].transformed, filter, count, out[i].transformed);
            kernels->multiply_panels(in, count - 1, f->tile, 200, 12, out[i].product);
            kernels->add_scaled(out[i].product, -2, in, 7);
            kernels->solve_triangle(f->tile, 11, in, (const uint8_t *)integer_filter, 3,
                                    out[i].solved, &out[i].squares);
            kernels->walsh_counts(f->tile, NULL, count, 0, out[i].counts);
            kernels->walsh_counts(out[i].counts, integer_filter, count, 3, out[i].counts);
            out[i].found =
                kernels->find_higher_squares(in, in, filter, peaks, count, out[i].higher);
        }
        assert_memory_equal(&out[0], &out[1], sizeof out[0]);
    }
}

static void windows(void **state)
{
    fixture *f = *state;
    enum { ROWS = 37 };
    double peaks[ROWS];
    fill_tile(f, LR_TILE_F64, false);
    fill_doubles(f, peaks, ROWS);
    const lr_panel *in = f->tile;
    for (size_t width = 1; width <= LR_MOST_LAGS; width++) {
        lr_window_fit fit = {width, ROWS, {in, in + 50, in + 100}, in + 150, f->tile, peaks};
        struct {
            lr_run_row sums[1 + LR_MOST_LAGS];
            lr_panel shares[ROWS];
            uint16_t higher[ROWS];
            size_t found;
        } out[2];
        memset(out, 0, sizeof out);
        for (size_t i = 0; i < 2; i++) {
            f->kernels[i].sum_products(f->tile, width, LR_RUN_COLUMNS,
                                       lr_divide_up(width, LR_LAG_GROUP) * LR_LAG_GROUP,
                                       out[i].sums, out[i].sums + 1);
            out[i].found = f->kernels[i].fit_windows(&fit, out[i].shares, out[i].higher);
        }
        assert_memory_equal(&out[0], &out[1], sizeof out[0]);
    }
}

static void convolving(void **state)
{
    fixture *f = *state;
    fill_tile(f, LR_TILE_F64, false);
    memset(f->tile, 0, LR_CONVOLVED * sizeof(double));
    const lr_tap taps[] = {{0, 1}, {1, 3}, {31, 7}, {32, 2}, {63, 5}, {64, 9}, {130, 11}, {500, 1}};
    double out[2][3 * LR_CONVOLVED];
    for (size_t i = 0; i < 2; i++) {
        f->kernels[i].convolve((double *)f->tile + LR_CONVOLVED, taps, LR_COUNT_OF(taps),
                               LR_COUNT_OF(out[i]), out[i]);
    }
    assert_memory_equal(out[0], out[1], sizeof out[0]);
}

static void powers(void **state)
{
    fixture *f = *state;
    const lr_type types[] = {LR_I8, LR_U8, LR_I16, LR_U16, LR_F32, LR_F64};
    for (size_t round = 0; round < 3 * LR_COUNT_OF(types); round++) {
        lr_type type = types[round / 3];
        fill_tile(f,
                  type == LR_F32   ? LR_TILE_F32
                  : type == LR_F64 ? LR_TILE_F64
                                   : LR_TILE_U8,
                  false);
        double origins[21], out[2][6 * 21] = {0};
        fill_doubles(f, origins, 21);
        static lr_integer_sums integers[2];
        uint16_t rows[] = {9, 0, 3, 4, 5, 70, 7, 8, 1, 20, 11};
        for (size_t i = 0; i < LR_COUNT_OF(rows); i++) {
            rows[i] = lr_list_entry(rows[i]);
        }
        for (size_t i = 0; i < 2; i++) {
            f->kernels[i].sum_powers(
                &(lr_power_job){{f->tile, type, 71, 21, 23 * lr_type_size(type)},
                                rows,
                                11,
                                origins,
                                2 + 2 * (round % 3),
                                out[i],
                                21,
                                &integers[i],
                                0});
        }
        assert_memory_equal(&integers[0], &integers[1], sizeof *integers);
        assert_memory_equal(out[0], out[1], sizeof out[0]);
    }
}

static int compare_doubles(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void sorting(void **state)
{
    fixture *f = *state;
    for (size_t round = 0; round < 2 * LR_MOST_SORTED; round++) {
        size_t count = 1 + round / 2, lane = count % LR_PANEL;
        lr_panel rows[LR_MOST_SORTED];
        double expected[LR_MOST_SORTED];
        fill_doubles(f, rows, count * LR_PANEL);
        for (size_t i = 0; i < count; i++) {
            expected[i] = rows[i].lane[lane];
        }
        qsort(expected, count, sizeof *expected, compare_doubles);
        f->kernels[round % 2].sort_panels(rows, count);
        for (size_t i = 0; i < count; i++) {
            assert_close(rows[i].lane[lane], expected[i], 0);
        }
    }
}

/* One sample lies on or just beyond a limit, and those outside the block far beyond. */
static void screening(void **state)
{
    enum { WIDTH = 100 };
    fixture *f = *state;
    const lr_type types[] = {LR_I8, LR_U8, LR_I16, LR_U16, LR_F32, LR_F64};
    for (size_t round = 0; round < 600; round++) {
        lr_type type = types[round % LR_COUNT_OF(types)];
        size_t rows = 1 + lr_random_below(&f->random, LR_SCREENED_ROWS);
        size_t columns = 1 + lr_random_below(&f->random, WIDTH);
        double values[2 + LR_SCREENED_ROWS][WIDTH], stored[2 + LR_SCREENED_ROWS][WIDTH];
        size_t column = lr_random_below(&f->random, columns),
               choice = lr_random_below(&f->random, 4);
        for (size_t row = 0; row < LR_COUNT_OF(values); row++) {
            for (size_t i = 0; i < WIDTH; i++) {
                values[row][i] =
                    row < 2 + rows && i < columns ? (double)(i + 1 + 2 * (row == 1)) : 0;
            }
        }
        values[2 + lr_random_below(&f->random, rows)][column] += (double[]){-1, 0, 2, 3}[choice];
        for (size_t row = 0; row < LR_COUNT_OF(values); row++) {
            lr_from_doubles(values[row], WIDTH, type, stored[row]);
        }
        lr_matrix block = {stored[2], type, rows, columns, sizeof *stored};
        for (size_t i = 0; i < 2; i++) {
            assert_int_equal(f->kernels[i].any_outside(block, stored[0], stored[1]),
                             choice % 3 == 0);
        }
    }
}

/* The first rounds have the greatest codes and weights in a full batch, which must not overflow. */
static void pairing(void **state)
{
    enum { TILE = LR_PAIR_TILE, TRACES = 200 };
    fixture *f = *state;
    static int8_t codes[2][TRACES][TILE];
    static float sums[2][TILE][TILE];
    static lr_pair_batch batch = {{codes[0][0], codes[1][0]}, .stride = TILE};
    for (size_t round = 0; round < 12; round++) {
        bool extreme = round < 2;
        for (size_t i = 0; i < sizeof codes; i++) {
            ((int8_t *)codes)[i] =
                (int8_t)(extreme ? -127 : (int)lr_random_below(&f->random, 255) - 127);
        }
        batch.squared = round % 2;
        batch.is_symmetric = round % 3 == 2;
        batch.count = extreme ? LR_PAIR_BATCH : 2 * lr_random_below(&f->random, LR_PAIR_BATCH / 2);
        for (size_t row = 0; row < batch.count; row++) {
            int weight = extreme ? -256 : (int)lr_random_below(&f->random, 513) - 256;
            batch.rows[row] = lr_random_below(&f->random, TRACES);
            batch.weights[row] = (int16_t)(batch.squared ? 1 : weight);
        }
        memset(sums, 0, sizeof sums);
        for (size_t i = 0; i < 2; i++) {
            batch.widths[i] = 1 + lr_random_below(&f->random, TILE);
        }
        for (size_t i = 0; i < 2; i++) {
            f->kernels[i].multiply_pairs(&batch, sums[i][0]);
        }
        for (size_t pair = 0; pair < batch.widths[0] * batch.widths[1]; pair++) {
            size_t i = pair / batch.widths[1], j = pair % batch.widths[1];
            int64_t sum = 0;
            for (size_t row = 0; row < batch.count; row++) {
                int64_t a = +codes[0][batch.rows[row]][i], b = +codes[1][batch.rows[row]][j];
                sum += batch.squared ? (a * a + 3) / 4 * ((b * b + 3) / 4)
                                     : a * b * batch.weights[row];
            }
            bool left_out = batch.is_symmetric && i / LR_PAIR_BLOCK > j / LR_PAIR_BLOCK;
            assert_close(sums[0][i][j], left_out ? 0 : (float)sum, 0);
            assert_close(sums[1][i][j], sums[0][i][j], 0);
        }
    }
}

/* Whole numbers make every sum exact, so plain loops give the expected values. */
static void template_sums(void **state)
{
    fixture *f = *state;
    enum { ROWS = 21, SIDE = 56 };
    int16_t traces[ROWS][LR_LONGEST_CELL];
    double origins[LR_LONGEST_CELL];
    fill_bytes(f, traces, sizeof traces, false);
    lr_to_doubles(traces[3], LR_I16, LR_LONGEST_CELL, origins);
    const size_t widths[] = {1, 15, 17, 48, 201, LR_LONGEST_CELL};
    for (size_t at = 0; at < 2 * LR_COUNT_OF(widths); at++) {
        const lr_kernels *kernels = &f->kernels[at % 2];
        lr_matrix block = {traces, LR_I16, ROWS, widths[at / 2], sizeof *traces};
        double totals[LR_CELLS] = {0}, squares[LR_CELLS] = {0};
        kernels->sum_cells(block, origins, totals, squares);
        for (size_t length = 4, cell = 0; length <= LR_LONGEST_CELL; length *= 4) {
            for (size_t first = 0; first < LR_LONGEST_CELL; first += length, cell++) {
                for (size_t row = 0; row < ROWS; row++) {
                    double sum = 0;
                    for (size_t i = first; i < lr_min(first + length, block.columns); i++) {
                        sum += traces[row][i] - origins[i];
                    }
                    totals[cell] -= sum;
                    squares[cell] -= sum * sum;
                }
                assert_true(totals[cell] == 0 && squares[cell] == 0);
            }
        }

        size_t count = block.columns = lr_min(block.columns, SIDE - LR_PANEL);
        size_t stride = lr_product_stride(count);
        _Alignas(LR_LINE) double values[ROWS * SIDE] = {0}, sums[SIDE] = {0};
        _Alignas(LR_LINE) double products[SIDE * SIDE] = {0};
        kernels->widen_rows(block, origins, values, stride);
        kernels->multiply_columns(values, ROWS, count, sums, products);
        for (size_t i = 0; i < count; i++) {
            for (size_t row = 0; row < ROWS; row++) {
                double value = traces[row][i] - origins[i];
                sums[i] -= value;
                for (size_t j = i; j < count; j++) {
                    products[i * stride + j] -= value * (traces[row][j] - origins[j]);
                }
            }
            for (size_t j = i; j < count; j++) {
                assert_true(sums[i] == 0 && products[i * stride + j] == 0);
            }
        }
    }
}

/* At the ends of what fits 16 bits, and with one value that does not. */
static void narrow_products(void **state)
{
    fixture *f = *state;
    enum { COLUMNS = 20, STRIDE = 40 };
    const double odd_ones[] = {-4096, 4095, 4096, -4097, 0.5, -40000, 0x1p32, 0x1p60, -0x1p60};
    for (size_t round = 0; round < 3 * LR_COUNT_OF(odd_ones); round++) {
        _Alignas(LR_LINE) double values[LR_PRODUCT_ROWS][STRIDE] = {0};
        _Alignas(LR_LINE) double sums[2][STRIDE + 1][STRIDE] = {0};
        size_t rows = LR_PRODUCT_ROWS - round % 2;
        for (size_t at = 0; at < (size_t)LR_PRODUCT_ROWS * COLUMNS; at++) {
            values[at / COLUMNS][at % COLUMNS] =
                round % 3 ? (double)lr_random_below(&f->random, 8192) - 4096 : -4096;
        }
        values[rows - 1][round % COLUMNS] = odd_ones[round / 3];
        for (size_t i = 0; i < 2; i++) {
            f->kernels[i].multiply_columns(values[0], rows, COLUMNS, sums[i][STRIDE], sums[i][0]);
        }
        assert_memory_equal(sums[0][STRIDE], sums[1][STRIDE], COLUMNS * sizeof(double));
        for (size_t i = 0; i < COLUMNS; i++) {
            assert_memory_equal(sums[0][i] + i, sums[1][i] + i, (COLUMNS - i) * sizeof(double));
        }
    }
}

#define ON(isa, test)                                  \
    {                                                  \
#test " on " isa, test, set_up, tear_down, isa \
    }
#define ON_BOTH(test) ON("avx2", test), ON("avx512", test)

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_BOTH(sums),           ON_BOTH(counting),  ON_BOTH(binning),    ON_BOTH(scoring),
        ON_BOTH(powers),         ON_BOTH(windows),   ON_BOTH(convolving), ON_BOTH(packing),
        ON_BOTH(sorting),        ON_BOTH(screening), ON_BOTH(pairing),    ON_BOTH(template_sums),
        ON_BOTH(narrow_products)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
