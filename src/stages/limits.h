/* The values between which a sound trace stays, going by the quartiles of a few. */
#ifndef LR_STAGES_LIMITS_H
#define LR_STAGES_LIMITS_H

#include "kernels/kernels.h"
#include "stages/quartiles.h"

typedef struct {
    lr_kernels kernels;
    lr_bounds bounds;   /* without arrays if nothing says how far is too far, or nothing can be */
    double least_reach; /* from a column's middle to its limits, before the type cuts them off */
} lr_limits;

/* Takes over the quartiles' bounds. */
lr_limits lr_limits_from(const lr_quartiles *quartiles);
void lr_limits_free(lr_limits *limits);

/* Whether the extremes of up to LR_LINE columns lie within them. */
bool lr_limits_hold(const lr_limits *limits, size_t first_column, size_t count, const double *least,
                    const double *greatest);

/* A *far* sample is finite and beyond its limits. Its *weight* is the square of its distance from
 * their middle, in units of theirs, so it is above 1. */
typedef void lr_far_visitor(void *user, size_t row, size_t column, double weight);

/* `block` lies within the columns, from `first_column` on. Each row's far samples come in order. */
void lr_limits_visit_far(const lr_limits *limits, lr_matrix block, size_t first_row,
                         size_t first_column, lr_far_visitor *visit, void *user);

#endif
