#include "rank_oracle.h"

#include "check.h"

#include <math.h>
#include <stdlib.h>

test_table test_table_create(lr_score_kind kind, size_t rows, size_t columns)
{
    test_table t = {.rows = test_calloc(rows, sizeof *t.rows),
                    .scores = test_calloc(rows * columns, sizeof *t.scores),
                    .key = test_calloc(rows, sizeof *t.key),
                    .columns = columns};
    for (size_t r = 0; r < rows; r++) {
        t.rows[r] = (lr_score_row){t.scores + r * columns, columns};
    }
    t.table = (lr_score_table){kind, t.rows, rows};
    return t;
}

void test_table_free(test_table *t)
{
    test_free(t->rows);
    test_free(t->scores);
    test_free(t->key);
}

true_rank true_rank_of(unsigned long rank, unsigned long best_case)
{
    true_rank truth;
    mpz_init_set_ui(truth.rank, rank);
    mpz_init_set_ui(truth.best_case, best_case);
    return truth;
}

/* A polynomial whose coefficient c counts the keys that cost c, packed into one integer with
 * `width` bits for each, so that one multiplication joins two sets of rows. */
static void count_keys(const test_table *t, lr_range rows, size_t limit, size_t width, mpz_t counts)
{
    mpz_t other;
    mpz_init(other);
    if (rows.end - rows.begin == 1) {
        size_t limbs = width / GMP_NUMB_BITS;
        mp_limb_t *digits = test_calloc((limit + 1) * limbs, sizeof *digits);
        lr_score_row row = t->rows[rows.begin];
        for (size_t column = 0; column < row.length; column++) {
            if (row.scores[column] <= (double)limit) {
                digits[(size_t)row.scores[column] * limbs]++;
            }
        }
        mpz_import(counts, (limit + 1) * limbs, -1, sizeof *digits, 0, 0, digits);
        test_free(digits);
    } else {
        size_t middle = (rows.begin + rows.end) / 2;
        count_keys(t, (lr_range){rows.begin, middle}, limit, width, counts);
        count_keys(t, (lr_range){middle, rows.end}, limit, width, other);
        mpz_mul(counts, counts, other);
        mpz_tdiv_r_2exp(counts, counts, (limit + 1) * width);
    }
    mpz_clear(other);
}

true_rank true_rank_by_counting(const test_table *t)
{
    size_t key_cost = 0;
    double key_bits = 0;
    for (size_t r = 0; r < t->table.row_count; r++) {
        key_cost += (size_t)t->rows[r].scores[t->key[r]];
        key_bits += log2((double)t->rows[r].length);
    }
    size_t width = ((size_t)(key_bits + 1) / GMP_NUMB_BITS + 1) * GMP_NUMB_BITS;
    mpz_t counts, modulus;
    mpz_inits(counts, modulus, NULL);
    count_keys(t, (lr_range){0, t->table.row_count}, key_cost, width, counts);

    /* Modulo 2^width - 1, a packed polynomial is the sum of its coefficients. */
    true_rank truth = true_rank_of(0, 0);
    mpz_setbit(modulus, width);
    mpz_sub_ui(modulus, modulus, 1);
    mpz_mod(truth.rank, counts, modulus);
    mpz_tdiv_r_2exp(counts, counts, key_cost * width);
    mpz_mod(truth.best_case, counts, modulus);
    mpz_add_ui(truth.best_case, truth.best_case, 1);
    mpz_clears(counts, modulus, NULL);
    return truth;
}

void true_rank_free(true_rank *truth)
{
    mpz_clears(truth->rank, truth->best_case, NULL);
}

lr_rank_bounds rank_with(const test_table *t, lr_rank_options options)
{
    lr_error error;
    lr_rank_bounds bounds;
    assert_ok(lr_rank(&t->table, t->key, &options, NULL, &bounds, &error));
    return bounds;
}

lr_rank_bounds rank_within(const test_table *t, double bits)
{
    return rank_with(t, (lr_rank_options){.bits = bits});
}

/* In more precision than the bounds have, so that the comparisons need no tolerance. */
static long double precise_log2(const mpz_t count)
{
    size_t bits = mpz_sizeinbase(count, 2), dropped = bits > 64 ? bits - 64 : 0;
    mpz_t top;
    mpz_init(top);
    mpz_tdiv_q_2exp(top, count, dropped);
    long double logarithm = log2l((long double)mpz_get_ui(top)) + (long double)dropped;
    mpz_clear(top);
    return logarithm;
}

void assert_contains(lr_rank_bounds bounds, const true_rank *truth)
{
    long double rank = precise_log2(truth->rank), best_case = precise_log2(truth->best_case);
    if (!(bounds.log2_lower <= rank && rank <= bounds.log2_upper)) {
        fail_msg("rank %.17Lg is outside [%.17g, %.17g]", rank, bounds.log2_lower,
                 bounds.log2_upper);
    }
    if (!(bounds.log2_best_case <= best_case)) {
        fail_msg("best case %.17Lg is below %.17g", best_case, bounds.log2_best_case);
    }
    assert_true(0 <= bounds.log2_best_case && bounds.log2_best_case <= bounds.log2_lower);
}

void assert_tight(lr_rank_bounds bounds, const true_rank *truth, double bits)
{
    assert_close(bounds.log2_lower, bounds.log2_upper, bits);
    assert_close(bounds.log2_best_case, (double)precise_log2(truth->best_case), bits);
}

void assert_promises(const test_table *t, const true_rank *truth, double bits)
{
    lr_rank_bounds bounds = rank_within(t, bits);
    assert_contains(bounds, truth);
    assert_tight(bounds, truth, bits);
    if (bounds.method == LR_RANK_HISTOGRAM) { /* else `auto` was ESrank already */
        bounds = rank_with(t, (lr_rank_options){.bits = bits, .method = LR_RANK_ESRANK});
        assert_contains(bounds, truth);
        assert_tight(bounds, truth, bits);
    }
}
