/* The t-test's accumulator keeps the common contract. Its values are checked against SciPy in the
 * command line's tests. */
#include "check.h"

#include "base/matrix.h"
#include "base/random.h"

#include <leakrank/detect.h>

enum { TRACES = 200, SAMPLES = 11 };

static lr_error error;
static uint8_t groups[TRACES];

static lr_accumulator *filled(lr_matrix traces, lr_range rows)
{
    lr_accumulator *moments;
    assert_ok(lr_moments_create(traces.type, SAMPLES, 3, &moments, &error));
    assert_ok(lr_accumulator_update(moments, lr_matrix_rows(traces, rows),
                                    lr_matrix_rows(lr_matrix_dense(groups, LR_U8, TRACES, 1), rows),
                                    NULL, &error));
    return moments;
}

static void check_merges(lr_matrix traces, double first_order_tolerance)
{
    lr_accumulator *whole = filled(traces, (lr_range){0, TRACES});
    lr_accumulator *merged = filled(traces, (lr_range){TRACES - 1, TRACES}); /* one group only */
    const lr_range parts[] = {{90, TRACES - 1}, {0, 1}, {1, 90}};
    for (size_t i = 0; i < 3; i++) {
        lr_accumulator *part = filled(traces, parts[i]);
        assert_ok(lr_accumulator_merge(merged, part, NULL, &error));
        lr_accumulator_free(part);
    }
    for (unsigned order = 1; order <= 3; order++) {
        double expected[SAMPLES], actual[SAMPLES];
        assert_ok(lr_moments_t(whole, order, expected, &error));
        assert_ok(lr_moments_t(merged, order, actual, &error));
        for (size_t i = 0; i < SAMPLES; i++) {
            assert_true(expected[i] != 0);
            assert_close(actual[i], expected[i], order == 1 ? first_order_tolerance : 1e-9);
        }
    }
    lr_accumulator_free(whole);
    lr_accumulator_free(merged);
}

static void merging_changes_nothing(void **state)
{
    (void)state;
    static int16_t narrow[TRACES * SAMPLES];
    static int32_t wide[TRACES * SAMPLES];
    static double floats[TRACES * SAMPLES];
    lr_random random = {1};
    for (size_t i = 0; i < TRACES * SAMPLES; i++) {
        groups[i / SAMPLES] = lr_random_next(&random) & 1;
        narrow[i] = (int16_t)lr_random_next(&random);
        wide[i] = (int32_t)lr_random_next(&random);
        floats[i] = 30000 + lr_random_uniform(&random);
    }
    check_merges(lr_matrix_dense(narrow, LR_I16, TRACES, SAMPLES), 0);
    check_merges(lr_matrix_dense(wide, LR_I32, TRACES, SAMPLES), 0);
    check_merges(lr_matrix_dense(floats, LR_F64, TRACES, SAMPLES), 1e-11);
}

static void a_label_out_of_range_leaves_it_as_it_was(void **state)
{
    (void)state;
    const float traces[3] = {1, 2, 3};
    const uint8_t labels[3] = {0, 1, 2};
    lr_accumulator *moments;
    assert_ok(lr_moments_create(LR_F32, 1, 1, &moments, &error));
    assert_refused(lr_accumulator_update(moments, lr_matrix_dense(traces, LR_F32, 3, 1),
                                         lr_matrix_dense(labels, LR_U8, 3, 1), NULL, &error),
                   LR_BAD_INPUT, "row 2, column 0 is 2, but the groups are 0 to 1");
    assert_int_equal(lr_accumulator_traces(moments), 0);
    lr_accumulator_free(moments);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(merging_changes_nothing),
        cmocka_unit_test(a_label_out_of_range_leaves_it_as_it_was),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
