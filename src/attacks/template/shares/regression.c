#include "attacks/template/shares/regression.h"

#include "base/blas.h"
#include "base/sizes.h"

#include <math.h>
#include <string.h>

/* In nats; this is z = 2 for one regressor. A point helps once its true z exceeds 1, and the best
 * of several looks better than it is. */
#define WORTH_ADDING 0.8

/* A point of which less is left is a mixture of those chosen, as a box is of its halves. */
#define LEAST_NEW_VARIANCE 1e-6

enum { TRACES_A_POINT = 16 };

void lr_regression_add(lr_regression *regression, const lr_masking *masking, size_t subkey,
                       size_t share)
{
    const lr_masked_subkey *own = &masking->of[subkey];
    cblas_dsyrk(CblasRowMajor, CblasUpper, CblasTrans, (int)own->shares[share].point_count,
                (int)own->batch.rows, 1 / lr_profile_traces(masking), own->batch.points[share][0],
                LR_SHARE_POINTS, 1, regression->covariances[0], LR_SHARE_POINTS);
}

/* Gram-Schmidt. `left` is each point's variance that the filters do not explain. */
static void add_filter(lr_regression *self, size_t point, size_t points, double *left)
{
    double *filter = self->filters[self->count], *loadings = self->loadings[self->count];
    double scale = 1 / sqrt(left[point]);
    memset(filter, 0, sizeof *self->filters);
    filter[point] = scale;
    for (size_t i = 0; i < points; i++) {
        loadings[i] = scale * self->covariances[lr_min(i, point)][lr_max(i, point)];
    }
    for (size_t earlier = 0; earlier < self->count; earlier++) {
        double weight = -scale * self->loadings[earlier][point];
        cblas_daxpy((int)points, weight, self->filters[earlier], 1, filter, 1);
        cblas_daxpy((int)points, weight, self->loadings[earlier], 1, loadings, 1);
    }
    for (size_t i = 0; i < self->regressors; i++) {
        double correlation = self->correlations[self->count][i] = scale * self->products[i][point];
        cblas_daxpy((int)points, -correlation, loadings, 1, self->products[i], 1);
    }
    for (size_t i = 0; i < points; i++) {
        left[i] -= loadings[i] * loadings[i];
    }
    self->count++;
}

void lr_regression_solve(lr_regression *regression, size_t points, double traces)
{
    double left[LR_SHARE_POINTS];
    cblas_dcopy((int)points, regression->covariances[0], LR_SHARE_POINTS + 1, left, 1);
    for (regression->count = 0; (double)(regression->count * TRACES_A_POINT) < traces;) {
        size_t best = points;
        double most = WORTH_ADDING;
        for (size_t point = 0; point < points; point++) {
            if (!(left[point] > LEAST_NEW_VARIANCE * regression->covariances[point][point])) {
                continue;
            }
            double z[LR_MOST_FUNCTIONS] = {0};
            for (size_t i = 0; i < regression->regressors; i++) {
                z[i] = regression->products[i][point] * sqrt(traces / left[point]);
            }
            double evidence = lr_regressors_evidence(z, regression->regressors);
            if (evidence > most) {
                most = evidence;
                best = point;
            }
        }
        if (best == points) {
            return;
        }
        add_filter(regression, best, points, left);
    }
}

double lr_regression_filter(const lr_regression *regression, const double *mixture, double *filter)
{
    double squares = 0;
    memset(filter, 0, sizeof *regression->filters);
    for (size_t i = 0; i < regression->count; i++) {
        double weight =
            cblas_ddot((int)regression->regressors, regression->correlations[i], 1, mixture, 1);
        cblas_daxpy(LR_SHARE_POINTS, weight, regression->filters[i], 1, filter, 1);
        squares += weight * weight;
    }
    cblas_dscal(LR_SHARE_POINTS, squares > 0 ? 1 / sqrt(squares) : 0, filter, 1);
    return sqrt(squares);
}
