#include "base/matrix.h"
#include "base/random.h"
#include "check.h"
#include "files.h"
#include "io/checksum.h"
#include "io/mapping.h"

#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>
#include <zlib.h>

enum { ROWS = 600, COLUMNS = 500, BYTES = ROWS * COLUMNS * sizeof(float) };

static float values[ROWS][COLUMNS];

static lr_set write_set(bool with_infinity)
{
    lr_error error;
    lr_set set;
    for (size_t i = 0; i < (size_t)ROWS * COLUMNS; i++) {
        values[i / COLUMNS][i % COLUMNS] = (float)i;
    }
    values[1][1] = with_infinity ? INFINITY : 0;
    assert_ok(lr_array_write(values, LR_F32, (size_t[]){ROWS, COLUMNS}, 2, "a.npy", &error));
    assert_ok(open_set("a.npy", &set, &error));
    return set;
}

static void a_cropped_set_shows_its_own_samples(void **state)
{
    (void)state;
    lr_error error;
    lr_set set = write_set(false);
    assert_ok(lr_set_crop(&set, (lr_range){7, 507}, (lr_range){3, 13}, &error));
    lr_mapping mapping;
    assert_false(lr_mapping_open(set.traces, (lr_range){0, 500}, 51, BYTES / 6, &mapping));
    assert_true(lr_mapping_open(set.traces, (lr_range){0, 500}, 50, BYTES / 6, &mapping));
    for (size_t visit = 0; visit < 20; visit++) {
        lr_range rows = {visit % 10 * 50, visit % 10 * 50 + 50};
        lr_mapping_visit(&mapping, rows);
        lr_mapping_fetch(&mapping, rows);
        lr_matrix block = lr_resident_block(&mapping.source, rows, (lr_range){0, 10});
        assert_memory_equal(lr_matrix_row(block, 49), &values[rows.end + 6][3], 10 * sizeof(float));
        assert_in_range(mapping.held.end - mapping.held.begin, 50, 100);
    }
    assert_ok(lr_mapping_close(&mapping, LR_OK, &error));
    lr_set_close(&set);
}

static void clipped_samples_are_only_read(void **state)
{
    (void)state;
    lr_set set = write_set(true);
    assert_false(lr_mapping_open(set.traces, (lr_range){0, ROWS}, 1, BYTES, &(lr_mapping){0}));
    lr_set_close(&set);
}

static void a_file_cut_while_mapped_is_refused(void **state)
{
    (void)state;
    lr_error error;
    lr_set set = write_set(false);
    struct sigaction before, after;
    sigaction(SIGBUS, NULL, &before);
    lr_mapping mapping;
    assert_true(lr_mapping_open(set.traces, (lr_range){0, ROWS}, 1, BYTES, &mapping));
    assert_int_equal(truncate("a.npy", BYTES / 2), 0);
    lr_mapping_fetch(&mapping, (lr_range){0, ROWS});
    assert_refused(lr_mapping_close(&mapping, LR_OK, &error), LR_BAD_INPUT,
                   "a.npy: changed while it was in use");
    sigaction(SIGBUS, NULL, &after);
    assert_true(before.sa_handler == after.sa_handler);
    lr_set_close(&set);
}

/* Two parts are mapped, and a short one is read. Rows straddle the parts and their pieces. */
static void one_reading_gives_the_crc_and_the_envelope(void **state)
{
    (void)state;
    enum { PART = 16 << 20, START = PART - 500002, HEAD = 10, WIDTH = 777, HEIGHT = 11200 };
    enum { FIRST = (START + HEAD) / 2, SIZE = 2 * (FIRST + WIDTH * HEIGHT) };
    lr_error error;
    lr_random random = {0};
    int16_t *samples = calloc(SIZE, 1), expected[2][WIDTH];
    samples[FIRST - 1] = INT16_MAX;
    for (size_t i = 0; i < WIDTH; i++) {
        int16_t *column = samples + FIRST + i;
        for (size_t row = i % 61; row < HEIGHT; row += 61) {
            column[row * WIDTH] = (int16_t)(1 + lr_random_next(&random) % 99);
        }
        column[i * HEIGHT / WIDTH * WIDTH] = expected[0][i] = (int16_t)(-1 - (int)i);
        column[(i * HEIGHT / WIDTH + 1) * WIDTH] = expected[1][i] = (int16_t)(100 + i);
    }
    write_file("bytes", samples, SIZE);
    uint32_t zlibs = (uint32_t)crc32(0, (const Bytef *)samples + START, SIZE - START), crc;
    free(samples);
    lr_file whole, member;
    assert_ok(lr_file_open("bytes", NULL, &whole, &error));
    assert_ok(lr_file_part(&whole, "member", (lr_range){START, SIZE}, &member, &error));
    const char *sets[] = {"scalar", "avx2", "avx512"};
    for (unsigned i = 0; i < 3; i++) {
        setenv("LEAKRANK_ISA", sets[i], 1);
        lr_checked_array array = {{LR_I16, HEIGHT, WIDTH, .offset = HEAD}, NULL};
        assert_ok(lr_file_crc(&member, &array, &(lr_resources){.threads = 1 + i}, &crc, &error));
        assert_int_equal(crc, zlibs);
        assert_memory_equal(array.envelope, expected, sizeof expected);
        free(array.envelope);
    }
    lr_file_close(&member);
    lr_file_close(&whole);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(a_cropped_set_shows_its_own_samples),
        scratch_test(clipped_samples_are_only_read),
        scratch_test(a_file_cut_while_mapped_is_refused),
        scratch_test(one_reading_gives_the_crc_and_the_envelope),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
