/* Every kernel of every instruction set gives the scalar one's bits. */
#include "check.h"

#include "base/memory.h"
#include "base/random.h"
#include "base/sizes.h"
#include "kernels/kernels.h"

#include <stdlib.h>
#include <string.h>

enum { CLASSES = 16, PLANES = 15 };

typedef struct {
    lr_kernels kernels[2]; /* scalar, and the one under test */
    lr_random random;
    void *tile;
    uint16_t rows[LR_TILE_ROWS + CLASSES * LR_ROW_GROUP], sizes[CLASSES];
    lr_partition partition;
} fixture;

static int set_up(void **state)
{
    setenv("LEAKRANK_ISA", *state, 1);
    fixture *f = calloc(1, sizeof *f);
    lr_kernels_fill_scalar(&f->kernels[0]);
    f->kernels[1] = lr_kernels_in_use();
    f->tile = lr_allocate_zeroed(LR_TILE_BYTES, 1);
    /* Every tail length, the edges of the narrow counters' runs, and all the rest in one class. */
    const uint16_t sizes[CLASSES] = {0,  1,  2, 3,   4,   5,   59,  60,
                                     61, 64, 0, 255, 256, 257, 258, 11003};
    uint16_t *next = f->rows;
    for (size_t c = 0, row = 0; c < CLASSES; c++) {
        f->sizes[c] = sizes[c];
        for (size_t i = 0; i < lr_padded_size(sizes[c]); i++) {
            *next++ = i < sizes[c] ? (uint16_t)(row++ * 7 % LR_TILE_ROWS) : LR_PADDING_ROW;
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

static void sums(void **state)
{
    fixture *f = *state;
    for (unsigned round = 0; round < 2 * LR_TILE_TYPES; round++) {
        lr_tile_type type = round / 2;
        fill_tile(f, type, round % 2);
        _Alignas(LR_LINE) double out[2][(CLASSES + 1) * LR_LINE] = {0};
        for (size_t i = 0; i < 2; i++) {
            f->kernels[i].sum_squares[type](f->tile, LR_TILE_ROWS, out[i]);
            f->kernels[i].sum_classes[type](f->tile, f->partition, out[i] + LR_LINE);
            f->kernels[i].sum_classes[type](f->tile, f->partition, out[i] + LR_LINE);
        }
        assert_memory_equal(out[0], out[1], sizeof out[0]);
    }
}

static void counting(void **state)
{
    fixture *f = *state;
    for (unsigned extreme = 0; extreme < 2; extreme++) {
        fill_tile(f, LR_TILE_U16, extreme);
        lr_words counters[2][CLASSES * PLANES] = {0};
        lr_bin_counts counts[2][CLASSES];
        for (size_t i = 0; i < 2; i++) {
            f->kernels[i].count_classes(f->tile, f->partition, counters[i], PLANES);
            f->kernels[i].count_classes(f->tile, f->partition, counters[i], PLANES);
            f->kernels[i].unslice(counters[i], PLANES, CLASSES, 29, counts[i]);
        }
        assert_memory_equal(counters[0], counters[1], sizeof counters[0]);
        assert_memory_equal(counts[0], counts[1], sizeof counts[0]);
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
        const lr_panel *in = f->tile;
        static struct {
            lr_panel centred[256], transformed[256], product[12], solved[11], squares;
            lr_bin_counts counts[256];
            uint16_t higher[256];
            size_t found;
        } out[2];
        for (size_t i = 0; i < 2; i++) {
            const lr_kernels *kernels = &f->kernels[i];
            kernels->centre(f->tile, 32, filter, count, in + 1, in + 2, out[i].centred);
            kernels->walsh_panels(in, NULL, count, out[i].transformed);
            kernels->walsh_panels(out[i].transformed, filter, count, out[i].transformed);
            kernels->multiply_panels(in, count - 1, f->tile, 300, 12, out[i].product);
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
    for (size_t width = 1; width <= LR_MAX_WINDOW; width++) {
        lr_window_fit fit = {width, ROWS, {in, in + 50, in + 100}, in + 150, f->tile, peaks};
        struct {
            lr_run_row sums[1 + LR_MAX_WINDOW];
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
        const uint16_t rows[] = {9, 0, 3, 4, 5, 70, 7, 8, 1, 20, 11};
        for (size_t i = 0; i < 2; i++) {
            f->kernels[i].sum_powers(
                &(lr_power_job){{f->tile, type, 71, 21, 23 * lr_type_size(type)},
                                rows,
                                11,
                                origins,
                                2 + 2 * (round % 3),
                                out[i],
                                21});
        }
        assert_memory_equal(out[0], out[1], sizeof out[0]);
    }
}

#define ON(isa, test)                                  \
    {                                                  \
#test " on " isa, test, set_up, tear_down, isa \
    }
#define ON_BOTH(test) ON("avx2", test), ON("avx512", test)

int main(void)
{
    const struct CMUnitTest tests[] = {ON_BOTH(sums),      ON_BOTH(counting), ON_BOTH(binning),
                                       ON_BOTH(scoring),   ON_BOTH(powers),   ON_BOTH(windows),
                                       ON_BOTH(convolving)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
