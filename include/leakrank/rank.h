/* Bounds on a key's rank, from one row of scores for each subkey. docs/rank.md has the promise.
 *
 * A score's cost is its distance from the best in its row, in logarithms for probabilities. With
 * K the sum of the true key's costs, keys within 2^-46 K of it always count as tied, and keys
 * further than 2^-43 K never do. So neither an offset on a row nor a huge cost of a wrong guess
 * widens the tolerance. NaN, a negative probability and an infinitely likely score are refused. */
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

typedef enum {
    LR_RANK_AUTO,      /* a histogram, tilted or not, where that proves the gap; else ESrank */
    LR_RANK_ESRANK,    /* staircases, which meet the gap on every table */
    LR_RANK_HISTOGRAM, /* without `bins`, refused where it cannot prove the gap */
    LR_RANK_EXACT,     /* refused where counting does not fit */
    LR_RANK_TILTED,    /* only in results: the convolution that `auto` uses for long keys */
} lr_rank_method;

#define LR_RANK_MAX_BINS ((size_t)1 << 24)

/* Start from lr_rank_defaults(). */
typedef struct {
    double bits; /* the widest gap allowed between the bounds; above 0 */
    lr_rank_method method;
    /* Either of these replaces `bits` unless it is 0, and implies its method. */
    double gamma; /* ESrank's: with d rows, upper / lower <= gamma^(2d - 2) */
    size_t bins;  /* the histogram's, over the widest row; no gap is promised */
} lr_rank_options;

/* The rank is the number of keys at least as likely as the true key. */
typedef struct {
    double log2_lower, log2_upper; /* lower <= rank <= upper <= lower * 2^bits */
    double log2_best_case;         /* best_case <= 1 + the number of strictly likelier keys */
    lr_rank_method method;         /* that gave these; never LR_RANK_AUTO */
} lr_rank_bounds;

lr_rank_options lr_rank_defaults(void);

/* "auto", "esrank", "histogram", "exact" or "tilted". */
const char *lr_rank_method_name(lr_rank_method method);

/* Refuses options that no table could meet. */
lr_status lr_rank_check_options(const lr_rank_options *options, lr_error *error);

/* `key` holds the true subkey's index in each row. Without `bins`, ranks up to 4096 are exact, but
 * for the outward rounding of their logarithm. A gap that cannot be met within the memory limit is
 * an error. Runs on the calling thread. */
lr_status lr_rank(const lr_score_table *table, const size_t *key, const lr_rank_options *options,
                  const lr_resources *resources, lr_rank_bounds *bounds, lr_error *error);

/* Ranks keys[i] in tables[i] into bounds[i], on several threads that share the memory limit. If one
 * is refused, `*failed` (which may be NULL) is the first such. */
lr_status lr_rank_batch(const lr_score_table *tables, const size_t *const *keys, size_t count,
                        const lr_rank_options *options, const lr_resources *resources,
                        lr_rank_bounds *bounds, size_t *failed, lr_error *error);

LR_END_API
#endif
