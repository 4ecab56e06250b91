/* The values between which a sound trace stays, going by the quartiles of a few traces. */
#ifndef LR_STAGES_LIMITS_H
#define LR_STAGES_LIMITS_H

#include "kernels/kernels.h"
#include "stages/quartiles.h"

typedef struct {
    lr_kernels kernels;
    lr_bounds bounds;   /* without arrays if nothing varies, or the type has no value beyond them */
    double least_reach; /* from a column's middle to its limits, before the type cuts them off */
} lr_limits;

/* Takes over the quartiles' bounds. */
lr_limits lr_limits_from(const lr_quartiles *quartiles);
void lr_limits_free(lr_limits *limits);

/* Both of these take samples of the bounds' type. */

/* Whether 1 to LR_SCREENED_ROWS rows hold an outlier. They start `first` columns into the bounds.
 */
bool lr_limits_exceeded(const lr_limits *limits, lr_matrix block, size_t first);

/* An *outlier* is a finite value beyond its limits. Its *weight* is the square of its distance from
 * their middle, in units of their own, so it is above 1. */
typedef void lr_outlier_visitor(void *user, size_t column, double weight);

/* `trace` is one row of all the bounds' columns. */
void lr_limits_visit_outliers(const lr_limits *limits, lr_matrix trace, lr_outlier_visitor *visit,
                              void *user);

#endif
