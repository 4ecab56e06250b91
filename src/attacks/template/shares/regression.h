/* Regresses variables on a share's points, by forward selection. */
#ifndef LR_ATTACKS_TEMPLATE_SHARES_REGRESSION_H
#define LR_ATTACKS_TEMPLATE_SHARES_REGRESSION_H

#include "attacks/template/shares/boxes.h"

typedef struct {
    /* The caller's means over the traces: of the points' products (the upper triangle), and of each
     * regressor's product with each point. */
    double covariances[LR_SHARE_POINTS][LR_SHARE_POINTS];
    double products[LR_MOST_FUNCTIONS][LR_SHARE_POINTS];
    size_t regressors;
    /* The result: uncorrelated filters with variance 1, and their correlations with the regressors.
     */
    size_t count;
    double filters[LR_SHARE_POINTS][LR_SHARE_POINTS];
    double correlations[LR_SHARE_POINTS][LR_MOST_FUNCTIONS];
    double loadings[LR_SHARE_POINTS]
                   [LR_SHARE_POINTS]; /* each filter's covariance with each point */
} lr_regression;

/* Adds a batch to the covariances. */
void lr_regression_add(lr_regression *regression, const lr_masking *masking, size_t subkey,
                       size_t share);

/* Uses up the products. */
void lr_regression_solve(lr_regression *regression, size_t points, double traces);

/* Makes the filter of variance 1 that best follows this mixture of the regressors, or zeros.
 * Returns their correlation, if the mixture has length 1. */
double lr_regression_filter(const lr_regression *regression, const double *mixture, double *filter);

#endif
