/* How a prepared table turns a score into a cost, and which costs tie with it. */
#ifndef LR_RANK_PREPARED_SCALE_H
#define LR_RANK_PREPARED_SCALE_H

#include "base/error.h"
#include "rank/score.h"

#include <leakrank/prepared.h>

#include <float.h>
#include <math.h>

/* Of the magnitude. Fixed point lowers a key's cost by at most the first, and so do the merges.
 * Logarithms and subtractions move it by under 2^-49. That leaves 2^-46 for ties on either side. */
#define LR_PREPARED_LOWERING 0x1p-46
#define LR_PREPARED_TOLERANCE 0x1p-44

/* Part of the stored format. */
typedef struct {
    uint32_t kind;
    uint32_t may_leave_range; /* a possible key's product may underflow, or its sum overflow */
    double shrink;            /* 1, or a power of two that keeps all costs below DBL_MAX / 8 */
    double best;              /* the likeliest key's level */
    double magnitude;         /* of the likeliest key; a score's is this plus its cost */
    double tolerance;         /* as a share of the magnitude */
} lr_score_scale;

/* The rank counts the keys that cost at most `tied`. Those below `likelier` are strictly so. */
typedef struct {
    double likelier, tied;
} lr_tie_window;

/* Levels add up over a key's rows, and lower is likelier. A cost is a level less the best one. */
static inline double lr_score_level(const lr_score_scale *scale, double score)
{
    return scale->kind == LR_PROBABILITIES
               ? -log(score)
               : lr_score_direction(scale->kind) * scale->shrink * score;
}

/* The messages leave the score out, as it may be a password's. */
static inline lr_status lr_score_check(const lr_score_scale *scale, double score, lr_error *error)
{
    const char *fault = lr_score_fault(scale->kind, score);
    if (fault) {
        return LR_FAIL(error, LR_BAD_INPUT, "the score is %s", fault);
    }
    if (scale->may_leave_range && scale->kind == LR_PROBABILITIES && score < DBL_MIN) {
        return LR_FAIL(error, LR_BAD_INPUT,
                       "the product may have underflowed; prepare the table from logarithms");
    }
    if (scale->may_leave_range && isinf(score)) {
        return LR_FAIL(error, LR_BAD_INPUT, "the sum may have overflowed; scale the table down");
    }
    return LR_OK;
}

/* For a valid score that is not impossible. */
static inline lr_tie_window lr_score_window(const lr_score_scale *scale, double score)
{
    double cost = lr_score_level(scale, score) - scale->best;
    if (fabs(cost) > DBL_MAX / 2) {
        cost = copysign(DBL_MAX / 2, cost); /* still beyond every key */
    }
    double margin = scale->tolerance * (scale->magnitude + fabs(cost));
    return (lr_tie_window){cost - margin, cost + margin};
}

#endif
