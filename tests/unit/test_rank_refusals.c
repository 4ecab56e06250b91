#include "check.h"
#include "rank_oracle.h"

#include "base/random.h"
#include "base/sizes.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static test_table smooth_table(lr_score_kind kind, size_t rows, size_t columns)
{
    lr_random random = {1};
    test_table t = test_table_create(kind, rows, columns);
    for (size_t i = 0; i < rows * columns; i++) {
        t.scores[i] = lr_random_uniform(&random);
    }
    return t;
}

static lr_status try_rank(const test_table *t, double bits, lr_resources resources, lr_error *error)
{
    lr_rank_bounds bounds;
    return lr_rank(&t->table, t->key, &(lr_rank_options){.bits = bits}, &resources, &bounds, error);
}

static const lr_resources defaults;

static void a_bad_score_is_refused_with_its_place(void **state)
{
    (void)state;
    const struct {
        lr_score_kind kind;
        double score;
        const char *fault;
    } cases[] = {
        {LR_PROBABILITIES, NAN, "NaN"},
        {LR_LOG_PROBABILITIES, NAN, "NaN"},
        {LR_COSTS, NAN, "NaN"},
        {LR_PROBABILITIES, -1e-300, "a negative probability"},
        {LR_PROBABILITIES, INFINITY, "infinitely likely"},
        {LR_LOG_PROBABILITIES, INFINITY, "infinitely likely"},
        {LR_COSTS, -INFINITY, "infinitely likely"},
    };
    lr_error error;
    for (size_t i = 0; i < LR_COUNT_OF(cases); i++) {
        for (size_t column = 0; column < 11; column++) {
            test_table t = smooth_table(cases[i].kind, 3, 11);
            t.scores[2 * 11 + column] = cases[i].score;
            char words[80];
            snprintf(words, sizeof words, "row 2, column %zu is %s", column, cases[i].fault);
            assert_refused(try_rank(&t, 1, defaults, &error), LR_BAD_INPUT, words);
            test_table_free(&t);
        }
    }
}

static void a_bad_key_shape_or_gap_is_refused(void **state)
{
    (void)state;
    lr_error error;
    test_table t = smooth_table(LR_COSTS, 3, 11);
    const double gaps[] = {0, -1, NAN, INFINITY};
    for (size_t i = 0; i < LR_COUNT_OF(gaps); i++) {
        assert_refused(try_rank(&t, gaps[i], defaults, &error), LR_BAD_ARGUMENT, "bits is");
    }
    t.key[1] = 11;
    assert_refused(try_rank(&t, 1, defaults, &error), LR_BAD_INPUT, "row 1, column 11");
    t.rows[0].length = 0;
    assert_refused(try_rank(&t, 1, defaults, &error), LR_BAD_INPUT, "has 0 scores");
    t.table.row_count = 0;
    assert_refused(try_rank(&t, 1, defaults, &error), LR_BAD_INPUT, "has 0 rows");
    t.table.row_count = LR_RANK_MAX_ROWS + 1;
    assert_refused(try_rank(&t, 1, defaults, &error), LR_BAD_INPUT, "has 4097 rows");
    t.table.kind = (lr_score_kind)3;
    assert_refused(try_rank(&t, 1, defaults, &error), LR_BAD_ARGUMENT, "kind of score");
    test_table_free(&t);
}

static void a_gap_that_cannot_be_met_is_refused(void **state)
{
    (void)state;
    lr_error error;
    test_table t = smooth_table(LR_COSTS, 16, 256);
    lr_resources little = {.memory = 1 << 20};
    assert_ok(try_rank(&t, 1, little, &error));
    assert_refused(try_rank(&t, 0.001, little, &error), LR_NO_MEMORY,
                   "within 0.001 bits: the memory limit of 1048576 bytes");
    test_table_free(&t);

    t = smooth_table(LR_COSTS, 4, 300000);
    assert_refused(try_rank(&t, 1e-9, defaults, &error), LR_BAD_INPUT, "2^37 pairs");
    test_table_free(&t);

    t = test_table_create(LR_COSTS, 50, 3);
    assert_refused(try_rank(&t, 1e-15, defaults, &error), LR_BAD_INPUT, "rounding");
    test_table_free(&t);
}

static bool count_polls(void *polls)
{
    return ++*(int *)polls > 4000;
}

/* A poll comes with every node and every million pairs, so their number bounds the work. */
static void a_hopeless_request_is_refused_early_with_a_gap_that_can_be_met(void **state)
{
    (void)state;
    const lr_rank_options requests[] = {{.bits = 1e-9}, {.bits = 1, .method = LR_RANK_EXACT}};
    for (size_t i = 0; i < 4; i++) {
        test_table t = smooth_table(LR_COSTS, i < 2 ? 16 : 64, 3329);
        int polls = 0;
        lr_resources resources = {.memory = 16 << 20, .interrupted = count_polls, .user = &polls};
        lr_error error;
        lr_rank_bounds bounds;
        const char *words = "2^37 pairs; the method auto can meet about ";
        assert_refused(lr_rank(&t.table, t.key, &requests[i % 2], &resources, &bounds, &error),
                       LR_BAD_INPUT, words);
        assert_in_range(polls, 1, 300);
        double gap = strtod(strstr(error.message, words) + strlen(words), NULL);
        assert_true(gap < 0.5);
        assert_ok(try_rank(&t, gap, resources, &error));
        test_table_free(&t);
    }
}

/* Under the sanitizers, this also shows that no failure leaks. */
static void raise_the_memory_limit(size_t rows, size_t step)
{
    lr_error error;
    test_table t = smooth_table(LR_COSTS, rows, 64);
    lr_rank_options options = lr_rank_defaults();
    lr_rank_bounds bounds, expected = rank_within(&t, 1);
    lr_resources resources = {.memory = 1};
    lr_status status;
    while ((status = lr_rank(&t.table, t.key, &options, &resources, &bounds, &error)) != LR_OK) {
        assert_refused(status, LR_NO_MEMORY, "memory limit");
        resources.memory += step;
    }
    assert_true(resources.memory > rows * 64 * sizeof(double));
    assert_memory_equal(&bounds, &expected, offsetof(lr_rank_bounds, method));
    test_table_free(&t);
}

static void any_memory_limit_gives_the_same_bounds_or_a_refusal(void **state)
{
    (void)state;
    raise_the_memory_limit(8, 500);
    raise_the_memory_limit(40, 5000);
}

static bool count_down(void *polls_left)
{
    return --*(int *)polls_left == 0;
}

static void an_interruption_ends_a_long_merge(void **state)
{
    (void)state;
    lr_error error;
    test_table t = smooth_table(LR_COSTS, 4, 10000);
    /* The first merge starts after 7 polls, and without it there would be 10 in all. */
    for (int polls = 1; polls <= 12; polls++) {
        int left = polls;
        lr_resources resources = {.interrupted = count_down, .user = &left};
        assert_int_equal(try_rank(&t, 1e-4, resources, &error), LR_INTERRUPTED);
        assert_int_equal(left, 0);
    }
    test_table_free(&t);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_bad_score_is_refused_with_its_place),
        cmocka_unit_test(a_bad_key_shape_or_gap_is_refused),
        cmocka_unit_test(a_gap_that_cannot_be_met_is_refused),
        cmocka_unit_test(a_hopeless_request_is_refused_early_with_a_gap_that_can_be_met),
        cmocka_unit_test(any_memory_limit_gives_the_same_bounds_or_a_refusal),
        cmocka_unit_test(an_interruption_ends_a_long_merge),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
