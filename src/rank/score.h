/* What scores mean. */
#ifndef LR_RANK_SCORE_H
#define LR_RANK_SCORE_H

#include <leakrank/rank.h>

#include "base/error.h"

#include <math.h>

static inline lr_status lr_check_kind_and_rows(lr_score_kind kind, size_t rows, lr_error *error)
{
    if ((unsigned)kind > LR_COSTS) {
        return LR_FAIL(error, LR_BAD_ARGUMENT, "%d is not a kind of score", (int)kind);
    }
    if (rows == 0 || rows > LR_RANK_MAX_ROWS) {
        return LR_FAIL(error, LR_BAD_INPUT, "the table has %zu rows, but must have 1 to %d", rows,
                       LR_RANK_MAX_ROWS);
    }
    return LR_OK;
}

/* Times this, a lower score is likelier. */
static inline double lr_score_direction(lr_score_kind kind)
{
    return kind == LR_COSTS ? 1 : -1;
}

static inline bool lr_score_is_impossible(lr_score_kind kind, double score)
{
    return kind == LR_PROBABILITIES ? score == 0 : lr_score_direction(kind) * score == INFINITY;
}

/* NULL for a valid score. */
static inline const char *lr_score_fault(lr_score_kind kind, double score)
{
    if (isnan(score)) {
        return "NaN";
    }
    if (kind == LR_PROBABILITIES && score < 0) {
        return "a negative probability";
    }
    return lr_score_direction(kind) * score == -INFINITY ? "infinitely likely" : NULL;
}

#endif
