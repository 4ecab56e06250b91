/* Many ranks from one table: prepare it once, then turn any score into bounds by a binary
 * search. They keep the promise of docs/rank.md, but low ranks are not counted exactly. A score
 * below every possible key's has the number of those as its rank; one that is ruled out has the
 * whole space.
 *
 * The caller's sum or product is rounded, so ties have a tolerance. Let m be the sum of the
 * rows' best scores, without signs, plus the score's distance from the best key's; for
 * probabilities, take natural logarithms and add 1. With d rows, a key within (2^-46 + d 2^-53)
 * m of the score is tied, and one beyond (2^-43 + d 2^-53) m is not. That covers terms in any
 * order, in double precision but not in single. If finite entries could add up to over 1e307, m
 * gains 2^-993. */
#ifndef LEAKRANK_PREPARED_H
#define LEAKRANK_PREPARED_H

#include <leakrank/rank.h>

LR_BEGIN_API

/* Likeliest first; equal neighbours are allowed. With `counts`, the row is a list of runs: score i
 * stands for counts[i] entries, which may be 0. */
typedef struct {
    const double *scores;
    const uint64_t *counts; /* NULL: each score is one entry */
    size_t length;
} lr_sorted_row;

typedef struct {
    lr_score_kind kind;
    const lr_sorted_row *rows;
    size_t row_count;
} lr_sorted_table;

/* Start from lr_prepare_defaults(). */
typedef struct {
    double bits;  /* the widest gap allowed between the bounds; above 0 */
    double gamma; /* 0, or above 1 to replace `bits`: d rows then get a ratio of gamma^(2d-1) */
    /* The caller vouches that rows without counts are in order and hold only valid scores, so that
     * only samples of them are read. If that is false, the bounds may be wrong. */
    bool trust_rows;
} lr_prepare_options;

/* Immutable, so threads may share it. It is one block of lr_prepared_size() bytes, little-endian
 * and without pointers: to store it, write those bytes. */
typedef struct lr_prepared lr_prepared;

lr_prepare_options lr_prepare_defaults(void);

/* Keeps nothing of `table`. A gap that cannot be met at every score within the memory limit is an
 * error. Runs on the calling thread. */
lr_status lr_prepare(const lr_sorted_table *table, const lr_prepare_options *options,
                     const lr_resources *resources, lr_prepared **prepared, lr_error *error);

/* Only for what lr_prepare() returned. */
void lr_prepared_free(lr_prepared *prepared);

/* Checks stored bytes and uses them in place. They must be aligned to 8 bytes, and stay unchanged
 * while the table is in use. There is nothing to free. */
lr_status lr_prepared_view(const void *bytes, size_t size, const lr_prepared **prepared,
                           lr_error *error);

/* `score` is the sum of a key's logarithms or costs, or the product of its probabilities, taken in
 * any order. It need not be any key's; one that beats them all has rank 1. Refuses what is not a
 * score, and a product or sum that may have left the range of a double. */
lr_status lr_prepared_rank(const lr_prepared *prepared, double score, lr_rank_bounds *bounds,
                           lr_error *error);

/* A multiple of 8. */
size_t lr_prepared_size(const lr_prepared *prepared);

lr_score_kind lr_prepared_kind(const lr_prepared *prepared);

/* The widest gap, in bits, that any score gets. */
double lr_prepared_gap(const lr_prepared *prepared);

LR_END_API
#endif
