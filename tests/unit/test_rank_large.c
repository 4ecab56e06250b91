/* Tables of real size, against counting in big integers. */
#include "check.h"
#include "rank_oracle.h"

#include "base/random.h"
#include "base/sizes.h"

#include <math.h>

/* Whole costs below `values`, in a bell. Each subkey is the likeliest of `tries` random guesses. */
static test_table random_costs(lr_random *random, size_t rows, size_t columns, uint64_t values,
                               size_t tries)
{
    test_table t = test_table_create(LR_COSTS, rows, columns);
    for (size_t r = 0; r < rows; r++) {
        double *row = t.scores + r * columns;
        for (size_t c = 0; c < columns; c++) {
            uint64_t half = lr_random_below(random, values / 2 + 1);
            row[c] = (double)(half + lr_random_below(random, values - values / 2));
        }
        for (size_t i = 0; i < tries; i++) {
            size_t guess = lr_random_below(random, columns);
            t.key[r] = row[guess] < row[t.key[r]] ? guess : t.key[r];
        }
    }
    return t;
}

/* Keeps the order of keys, exactly or within the tolerance for ties. */
static void stretch(test_table *t, lr_score_kind kind, double offset, double step)
{
    t->table.kind = kind;
    for (size_t i = 0; i < t->table.row_count * t->columns; i++) {
        double cost = offset + step * t->scores[i];
        t->scores[i] = kind == LR_COSTS ? cost : kind == LR_PROBABILITIES ? exp(-cost) : -cost;
    }
}

/* Whole costs fall into buckets exactly, so the table is also tried with a step of 0.1. */
static void check_and_free(test_table t, lr_score_kind kind, double bits)
{
    true_rank truth = true_rank_by_counting(&t);
    assert_promises(&t, &truth, bits);
    stretch(&t, kind, 0, 0.1);
    assert_promises(&t, &truth, bits);
    true_rank_free(&truth);
    test_table_free(&t);
}

static void random_tables_of_many_shapes(void **state)
{
    (void)state;
    const double gaps[] = {0.05, 0.3, 1, 3, 8, 1000, 1};
    lr_random random = {1};
    for (size_t i = 0; i < 300; i++) {
        size_t rows = 1 + lr_random_below(&random, 12), columns = 2 + lr_random_below(&random, 99);
        uint64_t values = (uint64_t)4 << lr_random_below(&random, 10);
        test_table t = random_costs(&random, rows, columns, values, lr_random_below(&random, 6));
        check_and_free(t, (lr_score_kind)(i % 3), gaps[i % LR_COUNT_OF(gaps)]);
    }
}

static void aes_tables_from_low_ranks_to_high(void **state)
{
    (void)state;
    lr_random random = {2};
    for (size_t tries = 512; tries > 0; tries /= 2) {
        check_and_free(random_costs(&random, 16, 256, 2000, tries - 1), LR_LOG_PROBABILITIES, 1);
    }
}

static void a_recovered_key_has_rank_one_exactly(void **state)
{
    (void)state;
    test_table t = random_costs(&(lr_random){3}, 16, 256, 1000, 3);
    for (size_t r = 0; r < 16; r++) {
        t.scores[r * 256 + t.key[r]] = -1e-300;
    }
    lr_rank_bounds bounds = rank_within(&t, 1);
    assert_true(bounds.log2_lower == 0 && bounds.log2_upper == 0 && bounds.log2_best_case == 0);
    test_table_free(&t);
}

static void equal_scores_tie_the_whole_space(void **state)
{
    (void)state;
    for (size_t rows = 16; rows <= 512; rows *= 32) {
        test_table t = test_table_create(LR_LOG_PROBABILITIES, rows, 256);
        lr_rank_bounds bounds = rank_within(&t, 1);
        assert_close(bounds.log2_lower, 8 * (double)rows, 0);
        assert_close(bounds.log2_upper, 8 * (double)rows, 0);
        assert_close(bounds.log2_best_case, 0, 0);
        test_table_free(&t);
    }
    check_and_free(test_table_create(LR_COSTS, 300, 255), LR_PROBABILITIES, 1e-6);
}

static void scores_with_nine_values(void **state)
{
    (void)state;
    lr_random random = {4};
    for (size_t tries = 0; tries < 200; tries = 3 * tries + 1) {
        check_and_free(random_costs(&random, 16, 256, 9, tries), LR_PROBABILITIES, 1);
    }
}

static void nearly_flat_scores_far_above_2_to_the_53(void **state)
{
    (void)state;
    test_table t = random_costs(&(lr_random){5}, 16, 256, 1000, 1);
    true_rank truth = true_rank_by_counting(&t);
    assert_true(mpz_sizeinbase(truth.rank, 2) > 100);
    stretch(&t, LR_LOG_PROBABILITIES, 5.5, 0x1p-50); /* one unit in the last place */
    assert_promises(&t, &truth, 0.25);
    true_rank_free(&truth);
    test_table_free(&t);
}

/* Section IV of the paper: a histogram of 1,024 bins leaves a gap of 8 bits. */
static void the_family_that_defeats_histograms(void **state)
{
    (void)state;
    test_table t = test_table_create(LR_PROBABILITIES, 16, 256);
    for (size_t i = 0; i < 16 * 256; i++) {
        t.scores[i] = i >= 256 ? 1.0 / 256 : 1.0 / 510 + (128 - (double)i) / (1024.0 * 255 * 254);
    }
    t.scores[0] = 0.5;
    t.key[0] = 128;
    true_rank truth = true_rank_of(129, 128);
    mpz_mul_2exp(truth.rank, truth.rank, 120);
    mpz_mul_2exp(truth.best_case, truth.best_case, 120);
    mpz_add_ui(truth.best_case, truth.best_case, 1);
    assert_promises(&t, &truth, 1);
    lr_rank_bounds binned = rank_with(&t, (lr_rank_options){.bits = 1, .bins = 1024});
    assert_close(binned.log2_lower, 120, 1e-9);
    assert_close(binned.log2_upper, 128, 1e-9);
    true_rank_free(&truth);
    test_table_free(&t);
}

static void each_method_keeps_its_own_promise(void **state)
{
    (void)state;
    lr_random random = {11};
    const size_t shapes[][3] = {
        {1, 256, 900}, {2, 256, 900}, {5, 40, 900}, {16, 256, 300}, {140, 256, 4}};
    for (size_t i = 0; i < LR_COUNT_OF(shapes); i++) {
        size_t rows = shapes[i][0];
        test_table t = random_costs(&random, rows, shapes[i][1], shapes[i][2], 2);
        true_rank truth = true_rank_by_counting(&t);
        lr_rank_bounds exact = rank_with(&t, (lr_rank_options){.bits = 1, .method = LR_RANK_EXACT});
        lr_rank_bounds by_gamma = rank_with(&t, (lr_rank_options){.bits = 1, .gamma = 1.05});
        assert_contains(exact, &truth);
        assert_tight(exact, &truth, 1e-7);
        assert_int_equal(exact.method, LR_RANK_EXACT);
        assert_contains(by_gamma, &truth);
        assert_tight(by_gamma, &truth, (double)(2 * rows - 2) * log2(1.05) + 1e-12);
        for (size_t bins = 1; bins <= 64; bins *= 8) {
            assert_contains(rank_with(&t, (lr_rank_options){.bits = 1, .bins = bins}), &truth);
        }
        true_rank_free(&truth);
        test_table_free(&t);
    }
}

static void a_histogram_proves_the_gap_or_is_refused(void **state)
{
    (void)state;
    lr_error error;
    lr_rank_options histogram = {.bits = 0.5, .method = LR_RANK_HISTOGRAM};
    test_table smooth = random_costs(&(lr_random){12}, 16, 256, 100000, 5);
    lr_rank_bounds bounds = rank_with(&smooth, histogram);
    assert_close(bounds.log2_lower, bounds.log2_upper, 0.5);
    assert_int_equal(rank_within(&smooth, 1).method, LR_RANK_HISTOGRAM);
    test_table tied = random_costs(&(lr_random){13}, 16, 256, 4, 5);
    assert_refused(lr_rank(&tied.table, tied.key, &histogram, NULL, &bounds, &error), LR_BAD_INPUT,
                   "within 0.5 bits");
    test_table_free(&smooth);
    test_table_free(&tied);
}

static void a_batch_equals_single_calls_and_names_its_first_failure(void **state)
{
    (void)state;
    enum { COUNT = 9 };
    lr_error error;
    lr_random random = {14};
    test_table t[COUNT];
    lr_score_table tables[COUNT];
    const size_t *keys[COUNT];
    for (size_t i = 0; i < COUNT; i++) {
        t[i] = random_costs(&random, 3 + i, 64, 500, 2);
        tables[i] = t[i].table;
        keys[i] = t[i].key;
    }
    lr_rank_options options = lr_rank_defaults();
    lr_resources resources = {.threads = 3};
    lr_rank_bounds bounds[COUNT];
    size_t failed;
    assert_ok(lr_rank_batch(tables, keys, COUNT, &options, &resources, bounds, NULL, &error));
    for (size_t i = 0; i < COUNT; i++) {
        assert_close(bounds[i].log2_upper, rank_within(&t[i], 1).log2_upper, 0);
        t[i].scores[i] = i >= 4 ? NAN : 0;
    }
    assert_refused(
        lr_rank_batch(tables, keys, COUNT, &options, &resources, bounds, &failed, &error),
        LR_BAD_INPUT, "column 4 is NaN");
    assert_int_equal(failed, 4);
    for (size_t i = 0; i < COUNT; i++) {
        test_table_free(&t[i]);
    }
}

static void wrong_guesses_that_are_ruled_out(void **state)
{
    (void)state;
    for (lr_score_kind kind = LR_PROBABILITIES; kind <= LR_COSTS; kind++) {
        test_table t = random_costs(&(lr_random){6}, 16, 256, 500, 2);
        for (size_t i = 0; i < 16 * 256; i += 3) {
            if (i % 256 != t.key[i / 256]) {
                t.scores[i] = i % 2 ? INFINITY : 1e300;
            }
        }
        check_and_free(t, kind, 1);
    }
}

static void a_right_guess_that_is_ruled_out(void **state)
{
    (void)state;
    test_table t = random_costs(&(lr_random){7}, 16, 256, 500, 2);
    stretch(&t, LR_PROBABILITIES, 0, 0.01);
    t.scores[5 * 256 + t.key[5]] = 0;
    true_rank truth = true_rank_of(0, 255);
    mpz_setbit(truth.rank, 128);
    mpz_mul_2exp(truth.best_case, truth.best_case, 120);
    mpz_add_ui(truth.best_case, truth.best_case, 1);
    assert_promises(&t, &truth, 1e-9);
    true_rank_free(&truth);
    test_table_free(&t);
}

static void one_or_two_rows_are_exact(void **state)
{
    (void)state;
    for (size_t rows = 1; rows <= 2; rows++) {
        test_table t = random_costs(&(lr_random){8}, rows, 65536, 20000, 0);
        true_rank truth = true_rank_by_counting(&t);
        lr_rank_bounds bounds = rank_within(&t, 8);
        assert_contains(bounds, &truth);
        assert_tight(bounds, &truth, 1e-12);
        true_rank_free(&truth);
        test_table_free(&t);
    }
}

static void sixteen_rows_of_65536(void **state)
{
    (void)state;
    check_and_free(random_costs(&(lr_random){9}, 16, 65536, 3000, 20), LR_COSTS, 1);
}

static void counts_beyond_the_range_of_a_double(void **state)
{
    (void)state;
    lr_random random = {10};
    check_and_free(random_costs(&random, 512, 256, 20, 8), LR_LOG_PROBABILITIES, 8);
    check_and_free(random_costs(&random, 512, 256, 3, 0), LR_COSTS, 8);
    for (size_t rows = 55; rows < 260; rows += 33) { /* across each change of scale */
        check_and_free(random_costs(&random, rows, 256, 6, 0), LR_COSTS, 2);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_tables_of_many_shapes),
        cmocka_unit_test(aes_tables_from_low_ranks_to_high),
        cmocka_unit_test(a_recovered_key_has_rank_one_exactly),
        cmocka_unit_test(equal_scores_tie_the_whole_space),
        cmocka_unit_test(scores_with_nine_values),
        cmocka_unit_test(nearly_flat_scores_far_above_2_to_the_53),
        cmocka_unit_test(the_family_that_defeats_histograms),
        cmocka_unit_test(each_method_keeps_its_own_promise),
        cmocka_unit_test(a_histogram_proves_the_gap_or_is_refused),
        cmocka_unit_test(a_batch_equals_single_calls_and_names_its_first_failure),
        cmocka_unit_test(wrong_guesses_that_are_ruled_out),
        cmocka_unit_test(a_right_guess_that_is_ruled_out),
        cmocka_unit_test(one_or_two_rows_are_exact),
        cmocka_unit_test(sixteen_rows_of_65536),
        cmocka_unit_test(counts_beyond_the_range_of_a_double),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
