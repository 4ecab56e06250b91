/* Bounds on a key's rank, from one row of scores for each subkey. docs/rank.md has the promise in
 * full, with its tolerance for ties. */
#ifndef LEAKRANK_RANK_H
#define LEAKRANK_RANK_H

#include <leakrank/base.h>

LR_BEGIN_API

#define LR_RANK_MAX_ROWS 4096

/* A guess is ruled out by probability 0, logarithm -infinity or cost +infinity. */
typedef enum {
    LR_PROBABILITIES, /* need not sum to 1 */
    LR_LOG_PROBABILITIES,
    LR_COSTS, /* lower is likelier */
} lr_score_kind;

typedef struct {
    const double *scores;
    size_t length;
} lr_score_row;

typedef struct {
    lr_score_kind kind;
    const lr_score_row *rows;
    size_t row_count;
} lr_score_table;

/* Start from lr_rank_defaults(). */
typedef struct {
    double bits; /* the widest gap allowed between the bounds; above 0 */
} lr_rank_options;

/* The rank is the number of keys at least as likely as the true key. */
typedef struct {
    double log2_lower, log2_upper; /* lower <= rank <= upper <= lower * 2^bits */
    double log2_best_case;         /* best_case <= 1 + the number of strictly likelier keys */
} lr_rank_bounds;

lr_rank_options lr_rank_defaults(void);

/* `key` holds the true subkey's index in each row. Ranks up to 4096 are exact, but for the outward
 * rounding of their logarithm. A gap that cannot be met within the memory limit is an error. Runs
 * on the calling thread. */
lr_status lr_rank(const lr_score_table *table, const size_t *key, const lr_rank_options *options,
                  const lr_resources *resources, lr_rank_bounds *bounds, lr_error *error);

LR_END_API
#endif
