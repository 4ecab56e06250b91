/* Tables small enough to try every key. */
#include "check.h"
#include "rank_oracle.h"

#include "base/random.h"
#include "base/sizes.h"
#include "rank/esrank.h"
#include "rank/histogram.h"

#include <math.h>
#include <string.h>

enum { MAX_ROWS = 6, MAX_COLUMNS = 6, MAX_KEYS = 100, TABLES = 3000 };

/* The likelihood of a key is the product of its whole weights, which is exact. */
typedef struct {
    size_t rows, lengths[MAX_ROWS];
    unsigned weights[MAX_ROWS][MAX_COLUMNS];
} weight_table;

static test_table as_scores(const weight_table *w, lr_score_kind kind)
{
    test_table t = test_table_create(kind, w->rows, MAX_COLUMNS);
    for (size_t r = 0; r < w->rows; r++) {
        t.rows[r].length = w->lengths[r];
        for (size_t c = 0; c < w->lengths[r]; c++) {
            double weight = w->weights[r][c];
            t.scores[r * MAX_COLUMNS + c] = kind == LR_PROBABILITIES       ? weight / 7
                                            : kind == LR_LOG_PROBABILITIES ? log(weight)
                                                                           : -log2(weight);
        }
    }
    return t;
}

static weight_table random_weights(lr_random *random)
{
    weight_table w = {.rows = 1 + lr_random_below(random, MAX_ROWS)};
    uint64_t values = 2 + lr_random_below(random, 10), least = lr_random_below(random, 3) > 0;
    for (size_t r = 0, keys = 1; r < w.rows; keys *= w.lengths[r++]) {
        w.lengths[r] = 1 + lr_random_below(random, lr_min(MAX_COLUMNS, MAX_KEYS / keys));
        for (size_t c = 0; c < w.lengths[r]; c++) {
            w.weights[r][c] = (unsigned)(least + lr_random_below(random, values));
        }
    }
    return w;
}

/* Sets `key` to the one with this number, and returns its likelihood. */
static uint64_t select_key(const weight_table *w, size_t number, size_t *key)
{
    uint64_t likelihood = 1;
    for (size_t r = 0; r < w->rows; number /= w->lengths[r++]) {
        key[r] = number % w->lengths[r];
        likelihood *= w->weights[r][key[r]];
    }
    return likelihood;
}

typedef void key_check(const test_table *t, const true_rank *truth, double bits);

static void check_every_key(const weight_table *w, lr_score_kind kind, double bits,
                            key_check *check)
{
    test_table t = as_scores(w, kind);
    size_t keys = 1;
    for (size_t r = 0; r < w->rows; r++) {
        keys *= w->lengths[r];
    }
    uint64_t likelihoods[MAX_KEYS];
    for (size_t k = 0; k < keys; k++) {
        likelihoods[k] = select_key(w, k, t.key);
    }
    for (size_t k = 0; k < keys; k++) {
        uint64_t own = select_key(w, k, t.key);
        unsigned long rank = 0, best_case = 1;
        for (size_t other = 0; other < keys; other++) {
            rank += likelihoods[other] >= own;
            best_case += likelihoods[other] > own;
        }
        true_rank truth = true_rank_of(rank, best_case);
        check(&t, &truth, bits);
        true_rank_free(&truth);
    }
    test_table_free(&t);
}

static void check_random_tables(uint64_t seed, key_check *check)
{
    const double gaps[] = {0.05, 0.3, 1, 2, 3, 5, 8};
    lr_random random = {seed};
    for (size_t i = 0; i < TABLES; i++) {
        weight_table w = random_weights(&random);
        check_every_key(&w, (lr_score_kind)(i % 3), gaps[i % LR_COUNT_OF(gaps)], check);
    }
}

static void is_exact(const test_table *t, const true_rank *truth, double bits)
{
    lr_rank_bounds bounds = rank_within(t, bits);
    assert_contains(bounds, truth);
    assert_tight(bounds, truth, 1e-13);
}

/* lr_rank() recounts small ranks exactly, which would hide a fault in thinning. */
static bool rank_thinned(const test_table *t, double bits, lr_rank_bounds *bounds)
{
    lr_error error;
    lr_workspace workspace = lr_workspace_open(NULL, &error);
    lr_costs costs;
    assert_ok(lr_costs_from_scores(&t->table, t->key, 0, &workspace, &costs));
    bool possible = !costs.impossible_key;
    if (possible) {
        assert_ok(lr_esrank(&costs, bits, &workspace, bounds));
    }
    lr_costs_free(&costs, &workspace);
    assert_int_equal(workspace.bytes_left, LR_DEFAULT_MEMORY);
    return possible;
}

static void histograms_contain(const test_table *t, const true_rank *truth, double bits)
{
    assert_contains(rank_with(t, (lr_rank_options){.bits = 1, .bins = (size_t)ceil(8 / bits)}),
                    truth);

    lr_error error;
    lr_workspace workspace = lr_workspace_open(NULL, &error);
    lr_costs costs;
    assert_ok(lr_costs_from_scores(&t->table, t->key, 0, &workspace, &costs));
    if (!costs.impossible_key && costs.tied > 0) {
        lr_rank_bounds bounds;
        bool proved;
        assert_ok(lr_histogram_refine(&costs, bits, -1, &workspace, &bounds, &proved));
        assert_contains(bounds, truth);
        if (proved) {
            assert_tight(bounds, truth, bits);
        }
    }
    lr_costs_free(&costs, &workspace);
}

static void every_key_lies_within_its_histograms(void **state)
{
    (void)state;
    check_random_tables(77, histograms_contain);
}

static void thinned_contains(const test_table *t, const true_rank *truth, double bits)
{
    lr_rank_bounds bounds;
    if (rank_thinned(t, bits, &bounds)) {
        assert_contains(bounds, truth);
    }
}

static void thinned_is_tight(const test_table *t, const true_rank *truth, double bits)
{
    lr_rank_bounds bounds;
    if (rank_thinned(t, bits, &bounds)) {
        assert_tight(bounds, truth, bits + 1e-13);
    }
}

static void small_ranks_are_exact(void **state)
{
    (void)state;
    check_random_tables(1, is_exact);
}

static void thinned_bounds_contain_the_rank(void **state)
{
    (void)state;
    check_random_tables(2, thinned_contains);
}

static void thinned_bounds_keep_the_gap(void **state)
{
    (void)state;
    check_random_tables(3, thinned_is_tight);
}

static void tables_that_defeat_the_printed_algorithms(void **state)
{
    (void)state;
    const struct {
        weight_table weights;
        size_t key[MAX_ROWS];
        unsigned long rank, best_case;
    } cases[] = {
        {{2, {4, 4}, {{7, 6, 5, 1}, {7, 4, 3, 2}}}, {2, 0}, 3, 3},
        {{2, {4, 4}, {{2, 2, 2, 1}, {1, 1, 1, 1}}}, {0, 0}, 12, 1},
        {{3, {1, 4, 1}, {{1}, {2, 1, 1, 1}, {1}}}, {0, 1, 0}, 4, 2},
        {{3, {4, 4, 4}, {{1, 1, 1, 1}, {1, 1, 1, 1}, {1, 1, 1, 1}}}, {1, 2, 3}, 64, 1},
        {{3, {5, 3, 3}, {{3, 3, 3, 3, 3}, {5, 5, 5}, {5, 5, 5}}}, {4, 0, 2}, 45, 1},
    };
    for (size_t i = 0; i < LR_COUNT_OF(cases); i++) {
        test_table t = as_scores(&cases[i].weights, LR_PROBABILITIES);
        memcpy(t.key, cases[i].key, t.table.row_count * sizeof *t.key);
        true_rank truth = true_rank_of(cases[i].rank, cases[i].best_case);
        is_exact(&t, &truth, 1);
        true_rank_free(&truth);
        test_table_free(&t);
        check_every_key(&cases[i].weights, LR_PROBABILITIES, 4, thinned_contains);
    }
}

static void scores_at_the_ends_of_the_range_keep_their_order(void **state)
{
    (void)state;
    const double tiny = 0x1p-1074, huge = 1.7e308;
    const struct {
        lr_score_kind kind;
        double scores[2][3];
        size_t key[2];
        unsigned long rank, best_case;
    } cases[] = {
        {LR_COSTS, {{0, 1, 1e300}, {0, 2, INFINITY}}, {1, 0}, 2, 2},
        {LR_COSTS, {{0, 1e300, 3e300}, {0, 1e300, 5e300}}, {1, 0}, 3, 2},
        {LR_COSTS, {{1e300, 1e300, 1e300}, {0, 1, 2}}, {1, 1}, 6, 4},
        {LR_COSTS, {{-huge, 0, huge}, {-huge, 0, huge}}, {2, 1}, 8, 7},
        {LR_COSTS, {{0, tiny, 2 * tiny}, {0, 3 * tiny, 1}}, {2, 0}, 3, 3},
        {LR_COSTS, {{0, tiny, 1}, {0, 0, tiny}}, {0, 1}, 2, 1},
        {LR_COSTS, {{0, 0.1, 0.3}, {0, 0.2, 1}}, {2, 0}, 5, 4},
        {LR_COSTS, {{0, 1 - 0x1p-46, 1}, {0, 1 + 0x1p-46, 9}}, {2, 0}, 4, 2},
        {LR_COSTS, {{0, 1 - 0x1p-43, 1}, {0, 1 + 0x1p-43, 9}}, {2, 0}, 3, 3},
        {LR_LOG_PROBABILITIES, {{-1e300, -1, -2}, {-INFINITY, 0, -5}}, {2, 1}, 2, 2},
        {LR_PROBABILITIES, {{huge, 1, tiny}, {1, 0.5, -0.0}}, {2, 0}, 5, 5},
        {LR_PROBABILITIES, {{1, 1 - 0x1p-53, 1 - 0x1p-52}, {1, 0.5, 0}}, {1, 0}, 2, 2},
        {LR_PROBABILITIES, {{1, 2, 3}, {1, 2, -0.0}}, {0, 2}, 9, 7},
    };
    for (size_t i = 0; i < LR_COUNT_OF(cases); i++) {
        test_table t = test_table_create(cases[i].kind, 2, 3);
        memcpy(t.scores, cases[i].scores, sizeof cases[i].scores);
        memcpy(t.key, cases[i].key, sizeof cases[i].key);
        true_rank truth = true_rank_of(cases[i].rank, cases[i].best_case);
        is_exact(&t, &truth, 1);
        true_rank_free(&truth);
        test_table_free(&t);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_key_lies_within_its_histograms),
        cmocka_unit_test(small_ranks_are_exact),
        cmocka_unit_test(thinned_bounds_contain_the_rank),
        cmocka_unit_test(thinned_bounds_keep_the_gap),
        cmocka_unit_test(tables_that_defeat_the_printed_algorithms),
        cmocka_unit_test(scores_at_the_ends_of_the_range_keep_their_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
