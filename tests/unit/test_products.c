/* The products of neighbouring samples, against their definition. */
#include "check.h"

#include "attacks/distinguishers.h"
#include "base/matrix.h"
#include "base/random.h"
#include "base/sizes.h"
#include "stats/products.h"

#include <stdlib.h>

enum { TRACES = 200, SAMPLES = 150, WINDOW = 7 };

static lr_error error;
static lr_target *target;
static uint8_t texts[TRACES][16];
static int16_t narrow[TRACES][SAMPLES];
static int64_t wide[TRACES][SAMPLES];
static float floats[TRACES][SAMPLES];

static int set_up(void **state)
{
    (void)state;
    lr_random random = {1};
    for (size_t row = 0; row < TRACES; row++) {
        texts[row][3] = (uint8_t)lr_random_next(&random);
        for (size_t i = 0; i < SAMPLES; i++) {
            narrow[row][i] = (int16_t)lr_random_next(&random);
            /* Some runs of rows are too large for doubles, and some are not. */
            wide[row][i] = narrow[row][i] * (row % 50 == 49 ? (int64_t)1073741789 : 1) + 30000;
            floats[row][i] = 30000 + 1e-4F * (float)narrow[row][i];
        }
    }
    const size_t subkey = 3;
    return lr_target_create(&(lr_target_options){.subkeys = &subkey, .subkey_count = 1}, &target,
                            NULL);
}

static int tear_down(void **state)
{
    (void)state;
    lr_target_free(target);
    return 0;
}

static void update(lr_accumulator *accumulator, lr_matrix traces, lr_range rows)
{
    assert_ok(lr_accumulator_update(accumulator, lr_matrix_rows(traces, rows),
                                    lr_matrix_rows(lr_matrix_dense(texts, LR_U8, TRACES, 16), rows),
                                    &(lr_resources){.threads = 1 + rows.begin % 3}, &error));
}

static lr_accumulator *filled(lr_matrix traces, lr_range rows, unsigned window)
{
    lr_accumulator *products;
    assert_ok(lr_products_create(target, traces.type, SAMPLES, window, &products, &error));
    update(products, traces, rows);
    return products;
}

static lr_accumulator *in_pieces(lr_matrix traces)
{
    lr_accumulator *whole = filled(traces, (lr_range){0, 0}, WINDOW);
    const lr_range parts[] = {{149, TRACES}, {1, 60}, {0, 1}};
    for (size_t i = 0; i < LR_COUNT_OF(parts); i++) {
        lr_accumulator *part = filled(traces, parts[i], WINDOW);
        void *bytes;
        size_t size;
        assert_ok(lr_accumulator_serialise(part, &bytes, &size, &error));
        assert_ok(lr_accumulator_merge_serialised(whole, bytes, size, NULL, &error));
        free(bytes);
        lr_accumulator_free(part);
    }
    update(whole, traces, (lr_range){60, 67});
    update(whole, traces, (lr_range){67, 149});
    return whole;
}

static double by_definition(double (*values)[SAMPLES], size_t a, size_t b)
{
    double mean_a = 0, mean_b = 0, sum = 0;
    for (size_t row = 0; row < TRACES; row++) {
        mean_a += values[row][a] / TRACES;
        mean_b += values[row][b] / TRACES;
    }
    for (size_t row = 0; row < TRACES; row++) {
        sum += (values[row][a] - mean_a) * (values[row][b] - mean_b);
    }
    return sum;
}

static void check_splits(const void *data, lr_type type, double tolerance)
{
    static double values[TRACES][SAMPLES];
    lr_to_doubles(data, type, (size_t)TRACES * SAMPLES, (double *)values);
    lr_matrix traces = lr_matrix_dense(data, type, TRACES, SAMPLES);
    lr_accumulator *whole = filled(traces, (lr_range){0, TRACES}, WINDOW);
    lr_accumulator *pieces = in_pieces(traces);
    for (size_t i = 0; i < SAMPLES; i++) {
        double a[WINDOW], b[WINDOW], scale = by_definition(values, i, i);
        lr_products_centre(whole, i, a);
        lr_products_centre(pieces, i, b);
        for (size_t lag = 0; lag < lr_min(WINDOW, SAMPLES - i); lag++) {
            assert_close(a[lag] / scale, by_definition(values, i, i + lag) / scale, 1e-12);
            assert_close((a[lag] - b[lag]) / scale, 0, tolerance);
        }
    }
    lr_accumulator_free(whole);
    lr_accumulator_free(pieces);
}

static void integers_give_the_same_bits_however_they_are_split(void **state)
{
    (void)state;
    check_splits(narrow, LR_I16, 0);
    check_splits(wide, LR_I64, 0);
}

static void floats_at_an_offset_lose_nothing_however_they_are_split(void **state)
{
    (void)state;
    check_splits(floats, LR_F32, 1e-12);
}

static void accumulators_that_do_not_belong_together_are_refused(void **state)
{
    (void)state;
    lr_matrix traces = lr_matrix_dense(narrow, LR_I16, TRACES, SAMPLES);
    lr_accumulator *sums, *products = filled(traces, (lr_range){0, 50}, WINDOW);
    lr_accumulator *other = filled(traces, (lr_range){0, 50}, WINDOW + 1);
    assert_refused(lr_accumulator_merge(products, other, NULL, &error), LR_BAD_INPUT,
                   "different settings");
    lr_scores scores;
    assert_ok(lr_sums_create(target, LR_I16, SAMPLES, 0, &sums, &error));
    update(sums, traces, (lr_range){0, 49});
    assert_refused(lr_window_scores(sums, products, NULL, &scores, &error), LR_BAD_ARGUMENT,
                   "different traces");
    update(sums, traces, (lr_range){49, 50});
    assert_refused(lr_window_scores(sums, sums, NULL, &scores, &error), LR_BAD_ARGUMENT,
                   "accumulator of products");
    lr_accumulator_free(sums);
    lr_accumulator_free(products);
    lr_accumulator_free(other);
}

static void assert_scores_of_first(lr_matrix traces, size_t count, const lr_scores *actual)
{
    lr_accumulator *sums, *products = filled(traces, (lr_range){0, count}, WINDOW);
    assert_ok(lr_sums_create(target, traces.type, SAMPLES, 0, &sums, &error));
    update(sums, traces, (lr_range){0, count});
    lr_scores expected;
    assert_ok(lr_window_scores(sums, products, NULL, &expected, &error));
    assert_memory_equal(actual->log_likelihood, expected.log_likelihood, 256 * sizeof(double));
    assert_memory_equal(actual->sample, expected.sample, 256 * sizeof(size_t));
    lr_scores_free(&expected);
    lr_accumulator_free(sums);
    lr_accumulator_free(products);
}

static void each_stop_of_a_scan_equals_a_run_of_its_own(void **state)
{
    (void)state;
    lr_matrix traces = lr_matrix_dense(narrow, LR_I16, TRACES, SAMPLES);
    lr_source *trace_source, *text_source;
    assert_ok(lr_source_from_memory(traces, "traces", &trace_source, &error));
    assert_ok(lr_source_from_memory(lr_matrix_dense(texts, LR_U8, TRACES, 16), "texts",
                                    &text_source, &error));
    const size_t points[] = {WINDOW + 1, WINDOW + 2, 77, TRACES};
    lr_scoring_job job = {.selection = {.traces = trace_source,
                                        .texts = text_source,
                                        .rows = {0, TRACES},
                                        .samples = {0, SAMPLES}},
                          .target = target,
                          .scoring = {.lra_degree = 1, .window = WINDOW},
                          .points = points,
                          .point_count = LR_COUNT_OF(points)};
    lr_choice choice;
    lr_scores scores[LR_COUNT_OF(points)][2] = {0};
    assert_ok(lr_choose_distinguishers("window,mia", &job, &choice, &error));
    assert_ok(lr_score_choice(&job, &choice, (lr_scores *)scores, &error));
    for (size_t i = 0; i < LR_COUNT_OF(points); i++) {
        assert_scores_of_first(traces, points[i], &scores[i][0]);
        lr_scores_free(&scores[i][0]);
        lr_scores_free(&scores[i][1]);
    }
    lr_source_close(trace_source);
    lr_source_close(text_source);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(integers_give_the_same_bits_however_they_are_split),
        cmocka_unit_test(floats_at_an_offset_lose_nothing_however_they_are_split),
        cmocka_unit_test(accumulators_that_do_not_belong_together_are_refused),
        cmocka_unit_test(each_stop_of_a_scan_equals_a_run_of_its_own),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
