/* Long keys, which take the tilted convolution, against counting in big integers. */
#include "check.h"
#include "rank_oracle.h"

#include "base/elementary.h"
#include "base/fft.h"
#include "base/random.h"
#include "base/sizes.h"
#include "rank/lumps.h"
#include "rank/tilted.h"

#include <math.h>

/* Whole costs in a bell, from 0 in every row. Each subkey is the likeliest of `tries` guesses. */
static test_table bell(lr_random *random, size_t rows, size_t columns, uint64_t half, size_t tries)
{
    test_table t = test_table_create(LR_COSTS, rows, columns);
    for (size_t r = 0; r < rows; r++) {
        double *row = t.scores + r * columns;
        for (size_t c = 1; c < columns; c++) {
            row[c] = (double)lr_random_below(random, half);
            row[c] += (double)lr_random_below(random, half);
        }
        t.key[r] = lr_random_below(random, columns);
        for (size_t i = 1; i < tries; i++) {
            size_t guess = lr_random_below(random, columns);
            t.key[r] = row[guess] < row[t.key[r]] ? guess : t.key[r];
        }
    }
    return t;
}

static void move_key_last(test_table *t)
{
    for (size_t i = 0; i < t->table.row_count * t->columns; i++) {
        size_t r = i / t->columns;
        t->key[r] = t->scores[i] > t->rows[r].scores[t->key[r]] ? i % t->columns : t->key[r];
    }
}

/* As costs, and then as probabilities, where an infinite cost is a zero. Returns the method. */
static lr_rank_method check_and_free(test_table t, double bits)
{
    true_rank truth = true_rank_by_counting(&t);
    lr_rank_bounds bounds = rank_within(&t, bits);
    assert_contains(bounds, &truth);
    assert_tight(bounds, &truth, bits);
    t.table.kind = LR_PROBABILITIES;
    for (size_t i = 0; i < t.table.row_count * t.columns; i++) {
        t.scores[i] = exp(-0.03 * t.scores[i]);
    }
    assert_contains(rank_within(&t, bits), &truth);
    true_rank_free(&truth);
    test_table_free(&t);
    return bounds.method;
}

static void long_keys_with_ties_and_zeros(void **state)
{
    (void)state;
    lr_random random = {1};
    const double gaps[] = {1, 0.5, 8, 1};
    for (size_t i = 0; i < LR_COUNT_OF(gaps); i++) {
        test_table t = bell(&random, 40 + 13 * i, 200, 100, (size_t)1 << 2 * i);
        for (size_t j = 1; j < t.table.row_count * t.columns; j += 5) {
            t.scores[j] = j % t.columns == t.key[j / t.columns] ? t.scores[j] : INFINITY;
        }
        assert_int_equal(check_and_free(t, gaps[i]), LR_RANK_TILTED);
    }
}

static void the_size_of_ml_kem(void **state)
{
    (void)state;
    assert_int_equal(check_and_free(bell(&(lr_random){2}, 256, 3329, 12, 2), 1), LR_RANK_TILTED);
}

static void keys_first_last_and_above_the_median(void **state)
{
    (void)state;
    lr_random random = {3};
    for (size_t wrong = 0; wrong < 10; wrong = 2 * wrong + 1) {
        test_table t = bell(&random, 256, 100, 100, 20);
        for (size_t r = wrong; r < 256; r++) {
            t.key[r] = 0;
        }
        check_and_free(t, 1);
    }
    for (size_t kept = 0; kept < 80; kept += 76) {
        test_table t = bell(&random, 80, 50, 20, 1), same = bell(&random, 80, 50, 20, 1);
        move_key_last(&t);
        for (size_t r = 0; r < kept; r++) {
            t.key[r] = same.key[r];
        }
        test_table_free(&same);
        assert_int_equal(check_and_free(t, 0.1), LR_RANK_TILTED);
    }
}

/* Half the rows are flat, and in a quarter the key has won by far. */
static void flat_rows_and_rows_that_are_settled(void **state)
{
    (void)state;
    test_table t = bell(&(lr_random){4}, 200, 300, 60, 6);
    for (size_t i = 0; i < 150 * 300; i++) {
        size_t r = i / 300;
        t.scores[i] = r < 100 || i % 300 == t.key[r] ? 0 : 1e12;
    }
    assert_int_equal(check_and_free(t, 1), LR_RANK_TILTED);
}

static void set_floor(test_table *t, size_t rows, double cost)
{
    for (size_t i = 0; i < rows * t->columns; i++) {
        t->scores[i] = i % t->columns < 8 ? t->scores[i] : cost + (double)(i % 3);
    }
}

/* As with clipped probabilities. No key's other costs add up to 4,000, so any higher floor gives
 * the same rank. */
static void a_key_that_hits_a_floor(void **state)
{
    (void)state;
    for (size_t hits = 1; hits <= 3; hits++) {
        test_table t = bell(&(lr_random){5}, 60, 64, 30, hits);
        for (size_t r = 0; r < 6; r++) {
            t.key[r] = r < hits ? 9 : 1;
        }
        set_floor(&t, 6, 4000);
        true_rank truth = true_rank_by_counting(&t);
        assert_promises(&t, &truth, 1);

        set_floor(&t, 6, 1e11);
        lr_error error;
        lr_workspace workspace = lr_workspace_open(NULL, &error);
        lr_costs costs;
        lr_tilted_result result;
        assert_ok(lr_costs_from_scores(&t.table, t.key, 0, &workspace, &costs));
        lr_close_up_lumps(&costs);
        assert_ok(lr_tilted_refine(&costs, (lr_tilted_goal){1, 0, true}, &workspace, &result));
        assert_contains(result.bounds, &truth);
        assert_tight(result.bounds, &truth, 1);
        lr_costs_free(&costs, &workspace);
        true_rank_free(&truth);
        test_table_free(&t);
    }
}

/* The key is a distant second in one row, and far ahead of the mean in the others. So the rank is
 * a hair above the number of keys that have the first of that row. */
static void one_decisive_row(void **state)
{
    (void)state;
    test_table t = bell(&(lr_random){9}, 129, 1024, 100000, 5);
    for (size_t c = 0; c < 1024; c++) {
        t.scores[c] = 1e14 * (double)c;
    }
    t.key[0] = 1;
    lr_rank_bounds bounds = rank_within(&t, 0.5);
    assert_int_equal(bounds.method, LR_RANK_TILTED);
    assert_true(bounds.log2_lower <= 1280 && 1280 < bounds.log2_upper);
    test_table_free(&t);
}

/* The key is last, and ties with most keys. */
static void ties_part_the_best_case_from_the_rank(void **state)
{
    (void)state;
    lr_random random = {6};
    test_table t = test_table_create(LR_COSTS, 64, 1000);
    for (size_t r = 0; r < 64; r++) {
        double cost = 50 + (double)lr_random_below(&random, 50);
        for (size_t c = 1; c < 1000; c++) {
            t.scores[r * 1000 + c] = cost;
        }
        t.key[r] = 1;
    }
    lr_rank_bounds bounds = rank_within(&t, 1);
    assert_true(bounds.log2_best_case < bounds.log2_lower - 3);
    assert_int_equal(check_and_free(t, 1), LR_RANK_TILTED);
    assert_int_equal(check_and_free(bell(&random, 256, 100, 3, 30), 0.5), LR_RANK_ESRANK);
}

/* Few values in few rows put residues far from uniform and masses far from normal. */
static void the_bounds_hold_even_where_the_gap_is_missed(void **state)
{
    (void)state;
    lr_random random = {7};
    size_t proved = 0;
    for (size_t i = 0; i < 200; i++) {
        size_t rows = 1 + lr_random_below(&random, 40), columns = 2 + lr_random_below(&random, 12);
        test_table t = bell(&random, rows, columns, (uint64_t)2 << i % 7, 1 + i % 5);
        t.scores[t.key[0] = 1] += 1;
        true_rank truth = true_rank_by_counting(&t);
        lr_error error;
        lr_workspace workspace = lr_workspace_open(NULL, &error);
        lr_costs costs;
        lr_tilted_result result;
        lr_tilted_goal goal = {.bits = i % 2 ? 1 : 0.2};
        assert_ok(lr_costs_from_scores(&t.table, t.key, 0, &workspace, &costs));
        assert_ok(lr_tilted_refine(&costs, goal, &workspace, &result));
        assert_contains(result.bounds, &truth);
        if (result.proved) {
            assert_tight(result.bounds, &truth, goal.bits);
            proved++;
        }
        lr_costs_free(&costs, &workspace);
        true_rank_free(&truth);
        test_table_free(&t);
    }
    assert_in_range(proved, 70, 199);
}

static void the_series_are_as_close_as_the_proof_takes_them(void **state)
{
    (void)state;
    const long double u = 0x1p-53L;
    lr_random random = {8};
    for (size_t i = 0; i < 20000; i++) {
        double x = lr_random_uniform(&random), power = ldexp(-x, (int)(i % 9)), y = exp2(power);
        assert_true(fabsl(lr_exp2(power) / exp2l(power) - 1) <= 8 * u);
        assert_true(fabsl(lr_log2(y) - log2l(y)) <= 8 * u * (1 - power));
        lr_unit_point point = lr_half_turns(x);
        assert_true(hypotl(point.cosine - cosl(M_PIl * x), point.sine - sinl(M_PIl * x)) <= 6 * u);
    }
}

/* A pulse has roots of unity as its spectrum. */
static void the_fft_is_as_close_as_the_proof_takes_it(void **state)
{
    (void)state;
    enum { BITS = 12, SIZE = 1 << BITS, PULSE = 1365 };
    static double twiddles[4 * SIZE], signal[2 * SIZE];
    lr_fft_twiddles(2 * SIZE, twiddles);
    signal[PULSE] = 1;
    lr_fft_forward(twiddles, SIZE, signal);
    long double squares = 0;
    for (size_t i = 0; i < SIZE; i++) {
        size_t frequency = 0;
        for (size_t bit = 0; bit < BITS; bit++) {
            frequency = 2 * frequency + (i >> bit & 1);
        }
        long double angle = -2 * M_PIl * (long double)(frequency * PULSE % SIZE) / SIZE;
        squares += powl(signal[i] - cosl(angle), 2) + powl(signal[SIZE + i] - sinl(angle), 2);
    }
    assert_true(sqrtl(squares / SIZE) <= lr_fft_error(SIZE));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(long_keys_with_ties_and_zeros),
        cmocka_unit_test(the_size_of_ml_kem),
        cmocka_unit_test(keys_first_last_and_above_the_median),
        cmocka_unit_test(flat_rows_and_rows_that_are_settled),
        cmocka_unit_test(a_key_that_hits_a_floor),
        cmocka_unit_test(one_decisive_row),
        cmocka_unit_test(ties_part_the_best_case_from_the_rank),
        cmocka_unit_test(the_bounds_hold_even_where_the_gap_is_missed),
        cmocka_unit_test(the_series_are_as_close_as_the_proof_takes_them),
        cmocka_unit_test(the_fft_is_as_close_as_the_proof_takes_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
