/* The promises of a prepared table, and of the two-list walk, against exact counting. */
#include "check.h"
#include "rank_oracle.h"

#include "base/random.h"
#include "base/sizes.h"
#include "rank/prepared_lists.h"

#include <stdlib.h>

static lr_error error;

/* One table as arrays, as trusted arrays, as runs and as two lists. */
typedef struct {
    lr_prepared *forms[3];
    lr_two_lists lists;
    lr_workspace workspace;
    double bits;
} subjects;

static int rising(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static int falling(const void *a, const void *b)
{
    return rising(b, a);
}

/* Some plateaus are left in several runs. */
static lr_sorted_row as_runs(lr_sorted_row row, double *scores, uint64_t *counts)
{
    size_t runs = 0;
    for (size_t i = 0; i < row.length; i++) {
        runs += i % 7 == 0 || row.scores[i] != row.scores[i - 1];
        scores[runs - 1] = row.scores[i];
        counts[runs - 1]++;
    }
    return (lr_sorted_row){scores, counts, runs};
}

/* Sorts the table's rows first. */
static subjects prepare_all(test_table *t, lr_prepare_options options)
{
    size_t d = t->table.row_count, n = t->columns;
    lr_sorted_row *rows = test_calloc(d, sizeof *rows);
    double *scores = test_calloc(d * n, sizeof *scores);
    uint64_t *counts = test_calloc(d * n, sizeof *counts);
    lr_sorted_table table = {t->table.kind, rows, d};
    for (size_t r = 0; r < d; r++) {
        qsort(t->scores + r * n, t->rows[r].length, sizeof(double),
              table.kind == LR_COSTS ? rising : falling);
        rows[r] = (lr_sorted_row){t->rows[r].scores, NULL, t->rows[r].length};
    }
    subjects s = {.workspace = lr_workspace_open(NULL, &error),
                  .bits = options.gamma ? (2 * (double)d - 1) * log2(options.gamma) : options.bits};
    assert_ok(lr_two_lists_build(&table, &options, &s.workspace, &s.lists));
    assert_ok(lr_prepare(&table, &options, NULL, &s.forms[0], &error));
    options.trust_rows = true;
    assert_ok(lr_prepare(&table, &options, NULL, &s.forms[1], &error));
    for (size_t r = 0; r < d; r++) {
        rows[r] = as_runs(rows[r], scores + r * n, counts + r * n);
    }
    assert_ok(lr_prepare(&table, &options, NULL, &s.forms[2], &error));
    test_free(rows);
    test_free(scores);
    test_free(counts);
    return s;
}

static void free_all(subjects *s, test_table *t)
{
    for (size_t f = 0; f < LR_COUNT_OF(s->forms); f++) {
        const lr_prepared *view;
        assert_ok(lr_prepared_view(s->forms[f], lr_prepared_size(s->forms[f]), &view, &error));
        lr_prepared_free(s->forms[f]);
    }
    lr_two_lists_free(&s->lists, &s->workspace);
    test_table_free(t);
}

/* Frees `truth`. */
static void assert_score(const subjects *s, double score, true_rank truth)
{
    lr_rank_bounds bounds;
    for (size_t f = 0; f < LR_COUNT_OF(s->forms); f++) {
        assert_ok(lr_prepared_rank(s->forms[f], score, &bounds, &error));
        assert_contains(bounds, &truth);
        assert_tight(bounds, &truth, s->bits);
        assert_true(bounds.log2_upper - bounds.log2_lower <= lr_prepared_gap(s->forms[f]));
    }
    assert_ok(lr_two_lists_rank(&s->lists, score, &bounds, &error));
    assert_contains(bounds, &truth);
    assert_tight(bounds, &truth, s->bits);
    true_rank_free(&truth);
}

/* Summed or multiplied from a random row on, so that the rounding varies. */
static double pick_key(test_table *t, lr_random *random, size_t reach)
{
    size_t d = t->table.row_count, start = lr_random_below(random, d);
    bool product = t->table.kind == LR_PROBABILITIES;
    double score = product;
    for (size_t i = 0; i < d; i++) {
        size_t r = (start + i) % d;
        t->key[r] = lr_random_below(random, lr_min(reach, t->rows[r].length));
        double entry = t->rows[r].scores[t->key[r]];
        score = product ? score * entry : score + entry;
    }
    return score;
}

/* A rounded score that is in the same order as the whole-number cost, in sums too. */
static double disguise(lr_score_kind kind, double cost, size_t row)
{
    double offset = (double)(row % 3) * 1.7 - 1;
    return kind == LR_PROBABILITIES ? exp(offset - 0.01 * cost)
                                    : lr_score_direction(kind) * (offset + 0.1 * cost);
}

static void check_counted_table(lr_random *random, size_t d, size_t n, uint64_t costs,
                                lr_prepare_options options, int keys)
{
    lr_score_kind kind = d > 64 ? LR_LOG_PROBABILITIES : lr_random_below(random, 3);
    test_table whole = test_table_create(LR_COSTS, d, n), t = test_table_create(kind, d, n);
    for (size_t r = 0; r < d; r++) {
        size_t length = n < 256 ? 1 + lr_random_below(random, n) : n;
        whole.rows[r].length = t.rows[r].length = length;
        for (size_t i = 0; i < length; i++) {
            whole.scores[r * n + i] = (double)lr_random_below(random, costs);
        }
        qsort(whole.scores + r * n, length, sizeof(double), rising);
        for (size_t i = 0; i < length; i++) {
            t.scores[r * n + i] = disguise(kind, whole.scores[r * n + i], r);
        }
    }
    subjects s = prepare_all(&t, options);
    for (int k = 0; k < keys; k++) {
        double score = pick_key(&t, random, k == 0 ? n : 1 + lr_random_below(random, n));
        for (size_t r = 0; r < d; r++) {
            whole.key[r] = t.key[r];
        }
        assert_score(&s, score, true_rank_by_counting(&whole));
    }
    test_table_free(&whole);
    free_all(&s, &t);
}

static lr_prepare_options random_accuracy(lr_random *random)
{
    double share = lr_random_uniform(random);
    return lr_random_below(random, 4) ? (lr_prepare_options){.bits = 0.05 * pow(160, share)}
                                      : (lr_prepare_options){.gamma = 1.01 + share};
}

static void small_tables_with_ties_that_rounding_parts(void **state)
{
    (void)state;
    lr_random random = {1};
    for (int trial = 0; trial < 400; trial++) {
        size_t d = 1 + lr_random_below(&random, 7);
        uint64_t costs = 1 + lr_random_below(&random, trial % 2 ? 5 : 150);
        check_counted_table(&random, d, 60, costs, random_accuracy(&random), 10);
    }
}

static void large_tables(void **state)
{
    (void)state;
    lr_random random = {2};
    check_counted_table(&random, 16, 256, 1, lr_prepare_defaults(), 1);
    check_counted_table(&random, 16, 256, 300, lr_prepare_defaults(), 10);
    check_counted_table(&random, 16, 65536, 200, lr_prepare_defaults(), 4);
    check_counted_table(&random, 512, 256, 6, (lr_prepare_options){.bits = 8}, 2);
}

/* Counts the keys over the rows from `r` on that cost at most `left`, or less if `strictly`. */
static unsigned long count_exactly(const test_table *t, size_t r, const mpq_t left, bool strictly)
{
    if (r == t->table.row_count || mpq_sgn(left) < 0) {
        return mpq_sgn(left) >= (int)strictly;
    }
    unsigned long count = 0;
    mpq_t rest;
    mpq_init(rest);
    for (size_t i = 0; i < t->rows[r].length && isfinite(t->rows[r].scores[i]); i++) {
        mpq_set_d(rest, t->rows[r].scores[i]);
        mpq_sub(rest, left, rest);
        count += count_exactly(t, r + 1, rest, strictly);
    }
    mpq_clear(rest);
    return count;
}

/* The keys that cost at most (1 + share) times the score, or less than that if share < 0. */
static unsigned long count_near(const test_table *t, double score, double share)
{
    mpq_t limit, factor;
    mpq_inits(limit, factor, NULL);
    mpq_set_d(limit, score);
    mpq_set_d(factor, 1 + share);
    mpq_mul(limit, limit, factor);
    unsigned long count = count_exactly(t, 0, limit, share < 0);
    mpq_clears(limit, factor, NULL);
    return count;
}

/* The promise as written, for keys that lie in the tolerance too. */
static void assert_within_tolerance(const subjects *s, const test_table *t, double score)
{
    double always = 0x1p-46, never = 0x1p-43 + 0x1p-51;
    double least = (double)count_near(t, score, always), most = (double)count_near(t, score, never);
    double first = (double)count_near(t, score, -never),
           last = (double)count_near(t, score, -always);
    for (size_t f = 0; f < LR_COUNT_OF(s->forms); f++) {
        lr_rank_bounds bounds;
        assert_ok(lr_prepared_rank(s->forms[f], score, &bounds, &error));
        assert_true(bounds.log2_lower <= log2(fmax(most, 1)));
        assert_true(bounds.log2_upper >= log2(least));
        assert_true(bounds.log2_upper - bounds.log2_lower <= s->bits);
        assert_true(bounds.log2_best_case <= log2(1 + last));
        assert_true(bounds.log2_best_case >= log2(fmin(1 + first, least)) - s->bits);
    }
}

static void costs_of_every_size_in_one_table(void **state)
{
    (void)state;
    const double sizes[] = {DBL_TRUE_MIN, 1e-310, 1e-300, 1e-9,    1e-4, 1,
                            1e4,          1e13,   1e300,  INFINITY};
    lr_random random = {3};
    for (int trial = 0; trial < 300; trial++) {
        test_table t = test_table_create(LR_COSTS, 1 + lr_random_below(&random, 4), 5);
        for (size_t i = 0; i < t.table.row_count * t.columns; i++) {
            double size = trial % 2 ? sizes[lr_random_below(&random, LR_COUNT_OF(sizes))]
                                    : exp2(-60 * lr_random_uniform(&random));
            t.scores[i] = i % t.columns ? size * (double)(1 + lr_random_below(&random, 3)) : 0;
        }
        subjects s = prepare_all(&t, random_accuracy(&random));
        for (size_t k = 0; k < 10; k++) {
            double score = pick_key(&t, &random, 1 + k / 2);
            if (isfinite(score)) {
                assert_within_tolerance(&s, &t, score);
                assert_within_tolerance(&s, &t, score * (1 + 0x1p-42));
                assert_within_tolerance(&s, &t, score * (1 - 0x1p-42));
            }
        }
        free_all(&s, &t);
    }
}

static subjects prepare_pair(test_table *t, lr_score_kind kind, const double scores[8])
{
    *t = test_table_create(kind, 2, 4);
    for (size_t i = 0; i < 8; i++) {
        t->scores[i] = scores[i];
    }
    return prepare_all(t, (lr_prepare_options){.bits = 0.01});
}

static void scores_outside_and_between_the_keys(void **state)
{
    (void)state;
    test_table t;
    subjects s = prepare_pair(&t, LR_COSTS, (double[]){1, 2, 1e300, INFINITY, 1, 1, 3, 4});
    assert_score(&s, -DBL_MAX, true_rank_of(1, 1));
    assert_score(&s, 1.5, true_rank_of(1, 1));
    assert_score(&s, 2, true_rank_of(2, 1));
    assert_score(&s, 3.5, true_rank_of(4, 4));
    assert_score(&s, 5, true_rank_of(7, 6));
    assert_score(&s, 1e200, true_rank_of(8, 8));
    assert_score(&s, 1e300, true_rank_of(12, 9));
    assert_score(&s, DBL_MAX, true_rank_of(12, 12));
    assert_score(&s, INFINITY, true_rank_of(16, 13));
    free_all(&s, &t);
}

static void costs_whose_sums_overflow(void **state)
{
    (void)state;
    test_table t;
    subjects s = prepare_pair(&t, LR_COSTS, (double[]){0, 1, 2, DBL_MAX, 0, 1, 1e308, DBL_MAX});
    assert_score(&s, 1, true_rank_of(3, 2));
    assert_score(&s, 1e308, true_rank_of(9, 7));
    assert_score(&s, DBL_MAX, true_rank_of(14, 10));
    lr_rank_bounds bounds;
    assert_refused(lr_prepared_rank(s.forms[0], INFINITY, &bounds, &error), LR_BAD_INPUT,
                   "overflowed");
    free_all(&s, &t);
}

static void zero_probabilities(void **state)
{
    (void)state;
    test_table t;
    subjects s = prepare_pair(&t, LR_PROBABILITIES, (double[]){7, 6, 5, -0.0, 7, 4, 0, 0});
    assert_score(&s, 35, true_rank_of(3, 3));
    assert_score(&s, 0, true_rank_of(16, 7));
    free_all(&s, &t);
    s = prepare_pair(&t, LR_PROBABILITIES, (double[]){7, 6, 5, 1, 0, 0, 0, 0});
    assert_score(&s, 0, true_rank_of(16, 1));
    assert_score(&s, 1, true_rank_of(1, 1));
    free_all(&s, &t);
}

/* Each row has 2^64 - 1 entries of cost 0 and twice as many of cost 1, among empty runs. */
static void runs_with_more_entries_than_64_bits_hold(void **state)
{
    (void)state;
    enum { ROWS = 20 };
    const double scores[] = {-1e300, 0, 0.5, 1, 1, 7};
    const uint64_t counts[] = {0, UINT64_MAX, 0, UINT64_MAX, UINT64_MAX, 0};
    lr_sorted_row rows[ROWS];
    for (size_t r = 0; r < ROWS; r++) {
        rows[r] = (lr_sorted_row){scores, counts, LR_COUNT_OF(scores)};
    }
    lr_prepare_options options = {.bits = 0.1};
    lr_prepared *prepared;
    assert_ok(
        lr_prepare(&(lr_sorted_table){LR_COSTS, rows, ROWS}, &options, NULL, &prepared, &error));
    true_rank truth = true_rank_of(0, 0);
    mpz_t unit, ways;
    mpz_inits(unit, ways, NULL);
    mpz_ui_pow_ui(unit, UINT64_MAX, ROWS);
    for (unsigned long cost = 0; cost <= ROWS; cost++) {
        mpz_add_ui(truth.best_case, truth.rank, 1);
        mpz_bin_uiui(ways, ROWS, cost);
        mpz_mul_2exp(ways, ways, cost);
        mpz_addmul(truth.rank, ways, unit);
        lr_rank_bounds bounds;
        assert_ok(lr_prepared_rank(prepared, (double)cost, &bounds, &error));
        assert_contains(bounds, &truth);
        assert_tight(bounds, &truth, options.bits);
    }
    mpz_clears(unit, ways, NULL);
    true_rank_free(&truth);
    lr_prepared_free(prepared);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(small_tables_with_ties_that_rounding_parts),
        cmocka_unit_test(large_tables),
        cmocka_unit_test(costs_of_every_size_in_one_table),
        cmocka_unit_test(scores_outside_and_between_the_keys),
        cmocka_unit_test(costs_whose_sums_overflow),
        cmocka_unit_test(zero_probabilities),
        cmocka_unit_test(runs_with_more_entries_than_64_bits_hold),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
