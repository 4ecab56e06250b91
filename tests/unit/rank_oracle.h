/* Tables of whole numbers, their true ranks in big integers, and the promises as assertions. */
#ifndef TESTS_RANK_ORACLE_H
#define TESTS_RANK_ORACLE_H

#include <leakrank/rank.h>

#include <gmp.h>

/* Rows of one length, which a test may shorten. Row r starts at scores[r * columns]. */
typedef struct {
    lr_score_table table;
    lr_score_row *rows;
    double *scores;
    size_t *key;
    size_t columns;
} test_table;

/* All scores and the key start at 0. */
test_table test_table_create(lr_score_kind kind, size_t rows, size_t columns);
void test_table_free(test_table *t);

typedef struct {
    mpz_t rank, best_case;
} true_rank;

true_rank true_rank_of(unsigned long rank, unsigned long best_case);

/* For costs that are small whole numbers from 0 up; any cost above the key's total may be huge. */
true_rank true_rank_by_counting(const test_table *t);

void true_rank_free(true_rank *truth);

/* These fail the test if lr_rank() does. */
lr_rank_bounds rank_with(const test_table *t, lr_rank_options options);
lr_rank_bounds rank_within(const test_table *t, double bits);

void assert_contains(lr_rank_bounds bounds, const true_rank *truth);
void assert_tight(lr_rank_bounds bounds, const true_rank *truth, double bits);

/* Ranks the key by `auto` and by `esrank`, and asserts both of the above. */
void assert_promises(const test_table *t, const true_rank *truth, double bits);

#endif
