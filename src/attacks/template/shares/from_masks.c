/* With the masks known, each share gets a Gaussian template, by regression on its bits. */
#include "attacks/template/shares/learn.h"
#include "attacks/template/shares/regression.h"
#include "base/blas.h"
#include "base/eigen.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/sizes.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
    lr_masking *masking;
    lr_regression of[][LR_SHARES];
} learning;

/* The job has checked that the masks fit the value's bits. */
static void read_shares(const lr_masking *masking, const lr_share_batch *batch, size_t subkey,
                        uint8_t values[LR_SHARES][LR_SHARE_ROWS])
{
    const uint8_t *class_of = masking->profile->of[subkey].class_of;
    for (size_t row = 0; row < batch->rows; row++) {
        values[0][row] = (uint8_t)lr_share_mask(masking, batch, row, subkey);
        values[1][row] = values[0][row] ^ class_of[lr_share_label(batch, row, subkey)];
    }
}

static void count_values(void *shared, const lr_share_batch *batch, size_t subkey)
{
    lr_masking *masking = shared;
    uint8_t values[LR_SHARES][LR_SHARE_ROWS];
    read_shares(masking, batch, subkey, values);
    for (size_t share = 0; share < LR_SHARES; share++) {
        for (size_t row = 0; row < batch->rows; row++) {
            masking->of[subkey].designs[share].counts[values[share][row]]++;
        }
    }
}

static void make_regressors(const lr_masking *masking, const lr_share_batch *batch, size_t subkey,
                            lr_regressors regressors[LR_SHARES])
{
    uint8_t values[LR_SHARES][LR_SHARE_ROWS];
    read_shares(masking, batch, subkey, values);
    for (size_t share = 0; share < LR_SHARES; share++) {
        const lr_design *design = &masking->of[subkey].designs[share];
        double scale = sqrt(design->traces);
        regressors[share].count = design->function_count;
        for (size_t row = 0; row < batch->rows; row++) {
            for (size_t i = 0; i < design->function_count; i++) {
                regressors[share].of[row][i] = scale * design->functions[i][values[share][row]];
            }
        }
    }
}

static void add_moments(void *shared, const lr_share_batch *batch, size_t subkey)
{
    learning *self = shared;
    lr_regressors regressors[LR_SHARES];
    make_regressors(self->masking, batch, subkey, regressors);
    for (size_t share = 0; share < LR_SHARES; share++) {
        lr_regression *regression = &self->of[subkey][share];
        regression->regressors = regressors[share].count;
        lr_regression_add(regression, self->masking, subkey, share);
        cblas_dgemm(CblasRowMajor, CblasTrans, CblasNoTrans, (int)regression->regressors,
                    (int)self->masking->of[subkey].shares[share].point_count, (int)batch->rows,
                    1 / lr_profile_traces(self->masking), regressors[share].of[0],
                    LR_MOST_FUNCTIONS, batch->points[share][0], LR_SHARE_POINTS, 1,
                    regression->products[0], LR_SHARE_POINTS);
    }
}

/* What to keep of a singular value, whose square is `chi_square`, of a matrix with noise of
 * variance 1 (Gavish and Donoho, "Optimal Shrinkage of Singular Values"). */
static double shrinkage(double chi_square, double rows, double columns)
{
    double excess = chi_square - rows - columns, edge = 2 * sqrt(rows * columns);
    return excess > edge ? sqrt(excess * excess - edge * edge) / chi_square : 0;
}

/* The canonical correlations of the points with the share's bits: each gives a filter whose noise
 * is independent of the others'. Most devices have just one. */
static lr_status fit(lr_regression *regression, const lr_design *design, lr_share *share,
                     lr_error *error)
{
    lr_regression_solve(regression, share->point_count, design->traces);
    double mixtures[LR_MOST_FUNCTIONS * LR_MOST_FUNCTIONS] = {0}, squares[LR_MOST_FUNCTIONS];
    int count = (int)regression->regressors;
    cblas_dsyrk(CblasRowMajor, CblasUpper, CblasTrans, count, (int)regression->count, 1,
                regression->correlations[0], LR_MOST_FUNCTIONS, 0, mixtures, count);
    LR_TRY(lr_eigen(LR_F64, regression->regressors, mixtures, squares, "a share's leakage", error));
    for (size_t i = 0; i < regression->regressors; i++) {
        const double *mixture = mixtures + i * regression->regressors;
        double kept =
            shrinkage(design->traces * squares[i], (double)regression->count, (double)count);
        if (kept > 0) {
            double means[LR_CLASSES], *filter = share->filters[share->filter_count];
            double correlation = kept * lr_regression_filter(regression, mixture, filter);
            cblas_dgemv(CblasRowMajor, CblasTrans, count, LR_CLASSES,
                        correlation * sqrt(design->traces), design->functions[0], LR_CLASSES,
                        mixture, 1, 0, means, 1);
            lr_share_set_means(share, share->filter_count++, means, correlation * correlation);
        }
    }
    return LR_OK;
}

/* Some schemes use only a few masks. The counts are shrunk towards even ones by as much as chance
 * explains their spread, and no mask is ruled out. */
static void add_prior(const lr_design *design, size_t values, lr_share *mask)
{
    double even = design->traces / (double)values, chi_square = 0;
    for (size_t value = 0; value < values; value++) {
        chi_square += (design->counts[value] - even) * (design->counts[value] - even) / even;
    }
    double kept = 1 - (double)values / fmax(chi_square, (double)values);
    for (size_t value = 0; value < values; value++) {
        mask->biases[value] += log(kept * design->counts[value] / even + 1 - kept);
    }
}

static lr_status learn(learning *self, lr_error *error)
{
    lr_masking *masking = self->masking;
    const lr_classes *classes = &masking->profile->classes;
    LR_TRY(
        lr_share_pass_run(masking, (lr_share_pass){NULL, count_values, .shared = masking}, error));
    for (size_t at = 0; at < masking->subkeys * LR_SHARES; at++) {
        lr_design_complete(&masking->of[at / LR_SHARES].designs[at % LR_SHARES], classes);
    }
    double weakest[LR_SUBKEYS_AT_ONCE];
    LR_TRY(lr_shares_choose_boxes(masking, make_regressors, weakest, error));
    for (size_t subkey = 0; subkey < masking->subkeys; subkey++) {
        masking->of[subkey].in_use &= weakest[subkey] > LR_FOUND_BITS * M_LN2 / LR_SHARES;
    }
    LR_TRY(lr_share_pass_run(masking, (lr_share_pass){NULL, add_moments, .shared = self}, error));
    for (size_t subkey = 0; subkey < masking->subkeys; subkey++) {
        lr_masked_subkey *own = &masking->of[subkey];
        for (size_t share = 0; own->in_use && share < LR_SHARES; share++) {
            LR_TRY(fit(&self->of[subkey][share], &own->designs[share], &own->shares[share], error));
            own->in_use = own->shares[share].filter_count > 0;
        }
        add_prior(&own->designs[0], classes->count, &own->shares[0]);
    }
    return LR_OK;
}

lr_status lr_shares_learn_from_masks(lr_masking *masking, lr_error *error)
{
    learning *self = calloc(1, sizeof *self + masking->subkeys * sizeof *self->of);
    if (!self) {
        return LR_OUT_OF_MEMORY(error);
    }
    self->masking = masking;
    lr_status status = learn(self, error);
    free(self);
    return status;
}
