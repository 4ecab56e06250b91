/* What a single score means. */
#ifndef LR_RANK_SCORE_H
#define LR_RANK_SCORE_H

#include <leakrank/rank.h>

#include <math.h>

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
