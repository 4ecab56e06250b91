#include "check.h"

#include "base/error.h"
#include "base/matrix.h"
#include "base/parallel.h"
#include "base/random.h"
#include "base/sort.h"

#include <leakrank/source.h>

#include <math.h>

static lr_status mark_or_fail(void *shared, size_t index, unsigned worker, lr_error *error)
{
    (void)worker;
    ((int *)shared)[index]++;
    return index < 700 ? LR_OK : LR_FAIL(error, LR_BAD_INPUT, "task %zu", index);
}

static void tasks_run_once_and_the_lowest_failure_is_reported(void **state)
{
    (void)state;
    lr_error error;
    int runs[1000] = {0};
    lr_resources resources = {.threads = 5};
    assert_refused(lr_parallel(&resources, 1000, mark_or_fail, runs, &error), LR_BAD_INPUT,
                   "task 700");
    for (size_t i = 0; i <= 700; i++) {
        assert_int_equal(runs[i], 1);
    }
}

static void half_floats_have_their_ieee_values(void **state)
{
    (void)state;
    const uint16_t halves[] = {0x0001, 0x03ff, 0x3c00, 0xc000, 0x7bff, 0x7c00, 0x7e00};
    const double expected[] = {0x1p-24, 1023 * 0x1p-24, 1, -2, 65504};
    double values[7];
    lr_to_doubles(halves, LR_F16, 7, values);
    assert_memory_equal(values, expected, sizeof expected);
    assert_true(isinf(values[5]) && isnan(values[6]));
    for (int bits = 0; bits <= UINT16_MAX; bits++) {
        int exponent = bits >> 10 & 31, fraction = bits & 1023;
        double size = exponent == 31 ? (fraction ? NAN : INFINITY)
                      : exponent     ? ldexp(1024 + fraction, exponent - 25)
                                     : ldexp(fraction, -24);
        lr_to_doubles(&(uint16_t){(uint16_t)bits}, LR_F16, 1, values);
        assert_true(isnan(size) ? isnan(*values) : fabs(*values) == size);
        assert_int_equal(signbit(*values) != 0, bits >> 15);
    }
}

static void a_text_that_is_no_byte_is_refused_with_its_place(void **state)
{
    (void)state;
    lr_error error;
    const double texts[] = {0, 255, 7, 256};
    uint8_t bytes[4];
    lr_source *source;
    assert_ok(lr_source_from_memory(lr_matrix_dense(texts, LR_F64, 2, 2), "t", &source, &error));
    assert_ok(lr_source_read_bytes(source, (lr_range){0, 1}, bytes, &error));
    assert_int_equal(bytes[1], 255);
    assert_refused(lr_source_read_bytes(source, (lr_range){1, 2}, bytes, &error), LR_BAD_INPUT,
                   "t: row 1, column 1 is 256");
    lr_source_close(source);
}

static void the_median_is_the_middle_of_the_sorted_values(void **state)
{
    (void)state;
    lr_random random = {1};
    for (size_t trial = 0; trial < 2000; trial++) {
        double values[40], sorted[40];
        size_t count = 1 + trial % 40;
        for (size_t i = 0; i < count; i++) {
            values[i] = sorted[i] = (double)lr_random_below(&random, 1 + trial / 40);
        }
        lr_sort_doubles(sorted, count);
        assert_close(lr_median(values, count), sorted[count / 2], 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tasks_run_once_and_the_lowest_failure_is_reported),
        cmocka_unit_test(the_median_is_the_middle_of_the_sorted_values),
        cmocka_unit_test(half_floats_have_their_ieee_values),
        cmocka_unit_test(a_text_that_is_no_byte_is_refused_with_its_place),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
