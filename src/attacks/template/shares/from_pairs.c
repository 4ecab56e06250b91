/* Without the masks, each share gets one filter. With b the output of one and y the prediction, the
 * other is the regression of y * b on the samples. The best pair of boxes gives the start. */
#include "attacks/template/shares/learn.h"
#include "attacks/template/shares/regression.h"
#include "base/blas.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/sizes.h"
#include "stats/chance.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The second search for points finds those that only a whole filter shows. */
enum { SEARCHES = 2, REGRESSIONS = 3 * LR_SHARES };

/* Of the product of the two outputs, for each label. */
typedef struct {
    double sums[LR_CLASSES], squares[LR_CLASSES];
} product_sums;

typedef struct {
    lr_regression regressions[LR_SHARES];
    /* The prediction's covariance with the product of a point of each share. */
    double pairs[LR_SHARE_POINTS][LR_SHARE_POINTS];
} moments;

typedef struct {
    lr_masking *masking;
    struct {
        product_sums products;
        moments moments;
    } of[];
} learning;

/* Under a fixed key the text's own leakage, masked or squared, would pass for the value's and
 * favour the profile's key. So the text's bits and its squared weight are regressed out. */
static bool predict(const lr_labelling *labelling, const lr_classes *classes, double *prediction)
{
    double functions[LR_TEXT_BITS + 2][LR_CLASSES], whole = 0, left = 0;
    size_t last = labelling->by_text ? LR_TEXT_BITS + 1 : 0;
    for (size_t i = 0; i <= last; i++) {
        for (unsigned label = 0; label < LR_CLASSES; label++) {
            functions[i][label] = i == last          ? classes->leakage[labelling->class_of[label]]
                                  : i < LR_TEXT_BITS ? label >> i & 1
                                                     : pow(__builtin_popcount(label), 2);
        }
        lr_weighted_centre(labelling->counts, functions[i]);
        whole = lr_weighted_dot(labelling->counts, functions[i], functions[i]);
        for (size_t j = 0; j < i; j++) {
            cblas_daxpy(LR_CLASSES, -lr_weighted_dot(labelling->counts, functions[i], functions[j]),
                        functions[j], 1, functions[i], 1);
        }
        left = lr_weighted_dot(labelling->counts, functions[i], functions[i]);
        cblas_dscal(LR_CLASSES, left > 1e-6 * whole ? 1 / sqrt(left) : 0, functions[i], 1);
    }
    for (size_t label = 0; label < LR_CLASSES; label++) {
        prediction[label] = functions[last][label] * sqrt(labelling->design.traces);
    }
    return left > 1e-6 * whole;
}

static void add_products(void *shared, const lr_share_batch *batch, size_t subkey)
{
    product_sums *own = &((learning *)shared)->of[subkey].products;
    for (size_t row = 0; row < batch->rows; row++) {
        double product = batch->outputs[0][row][0] * batch->outputs[1][row][0];
        size_t label = lr_share_label(batch, row, subkey);
        own->sums[label] += product;
        own->squares[label] += product * product;
    }
}

static lr_status sum_products(learning *self, lr_error *error)
{
    for (size_t subkey = 0; subkey < self->masking->subkeys; subkey++) {
        self->of[subkey].products = (product_sums){0};
    }
    LR_TRY(lr_shares_centre(self->masking, NULL, 0, error));
    return lr_share_pass_run(self->masking, (lr_share_pass){NULL, add_products, .shared = self},
                             error);
}

/* The scan takes the products for normal noise. This divides by their own size instead, which holds
 * for heavy tails and correlated boxes too. */
static bool pair_leaks(const product_sums *products, const lr_labelling *labelling,
                       const double *prediction, double pairs)
{
    double mean = 0, variance = 0;
    for (size_t label = 0; label < LR_CLASSES; label++) {
        mean += products->sums[label] / labelling->design.traces;
    }
    for (size_t label = 0; label < LR_CLASSES; label++) {
        variance += prediction[label] * prediction[label] *
                    (products->squares[label] -
                     mean * (2 * products->sums[label] - mean * labelling->counts[label]));
    }
    double sum = cblas_ddot(LR_CLASSES, prediction, 1, products->sums, 1);
    return variance > 0 &&
           lr_normal_evidence(fabs(sum) / sqrt(variance), 2 * pairs) > LR_FOUND_BITS;
}

static void make_regressors(const lr_masking *masking, const lr_share_batch *batch, size_t subkey,
                            lr_regressors regressors[LR_SHARES])
{
    for (size_t share = 0; share < LR_SHARES; share++) {
        regressors[share].count = 1;
        for (size_t row = 0; row < batch->rows; row++) {
            regressors[share].of[row][0] =
                masking->of[subkey].prediction[lr_share_label(batch, row, subkey)] *
                batch->outputs[1 - share][row][0];
        }
    }
}

static void add_moments(void *shared, const lr_share_batch *batch, size_t subkey)
{
    learning *self = shared;
    const lr_masked_subkey *own = &self->masking->of[subkey];
    moments *sums = &self->of[subkey].moments;
    double weighted[LR_SHARE_ROWS][LR_SHARE_POINTS];
    for (size_t row = 0; row < batch->rows; row++) {
        double prediction = own->prediction[lr_share_label(batch, row, subkey)];
        for (size_t i = 0; i < own->shares[0].point_count; i++) {
            weighted[row][i] = prediction * batch->points[0][row][i];
        }
    }
    cblas_dgemm(CblasRowMajor, CblasTrans, CblasNoTrans, (int)own->shares[0].point_count,
                (int)own->shares[1].point_count, (int)batch->rows,
                1 / lr_profile_traces(self->masking), weighted[0], LR_SHARE_POINTS,
                batch->points[1][0], LR_SHARE_POINTS, 1, sums->pairs[0], LR_SHARE_POINTS);
    for (size_t share = 0; share < LR_SHARES; share++) {
        lr_regression_add(&sums->regressions[share], self->masking, subkey, share);
    }
}

/* Each share's first point is still its box of the best pair. */
static void alternate(moments *sums, lr_share *shares, double traces)
{
    memset(shares[1].filters[0], 0, sizeof *shares->filters);
    shares[1].filters[0][0] = 1 / sqrt(sums->regressions[1].covariances[0][0]);
    for (size_t i = 0; i < REGRESSIONS; i++) {
        size_t index = i % LR_SHARES;
        lr_share *share = &shares[index];
        lr_regression *regression = &sums->regressions[index];
        regression->regressors = share->filter_count = 1;
        share->offsets[0] = 0;
        cblas_dgemv(CblasRowMajor, index ? CblasTrans : CblasNoTrans, LR_SHARE_POINTS,
                    LR_SHARE_POINTS, 1, sums->pairs[0], LR_SHARE_POINTS,
                    shares[1 - index].filters[0], 1, 0, regression->products[0], 1);
        lr_regression_solve(regression, share->point_count, traces);
        lr_regression_filter(regression, &(double){1}, share->filters[0]);
    }
}

static double sign_of(size_t value, size_t bit)
{
    return value >> bit & 1 ? -1 : 1;
}

/* Let the outputs be the sums of a[i] and of b[i] times the sign of their share's bit i, plus
 * noise. The mean of their product is then the sum of a[i] b[i] times the sign of the value's bit.
 * This gives those weights, shrunk towards their mean by as much as noise explains their spread. */
static void weigh_bits(const product_sums *products, const lr_labelling *labelling, size_t bits,
                       double *weights)
{
    double traces = labelling->design.traces, level = 0, mean = 0, spread = 0;
    for (size_t label = 0; label < LR_CLASSES; label++) {
        level += products->sums[label] / traces;
    }
    for (size_t bit = 0; bit < bits; bit++) {
        weights[bit] = 0;
        for (size_t label = 0; label < LR_CLASSES; label++) {
            weights[bit] += sign_of(labelling->class_of[label], bit) *
                            (products->sums[label] - level * labelling->counts[label]) / traces;
        }
        mean += weights[bit] / (double)bits;
    }
    for (size_t bit = 0; bit < bits; bit++) {
        spread += (weights[bit] - mean) * (weights[bit] - mean);
    }
    double noise =
        (double)(bits - 1) * cblas_dasum(LR_CLASSES, products->squares, 1) / traces / traces;
    for (size_t bit = 0; bit < bits; bit++) {
        weights[bit] = mean + (spread > noise ? 1 - noise / spread : 0) * (weights[bit] - mean);
    }
}

/* The product does not tell which share leaks more, so each gets the root of every weight. */
static void set_means(const double *weights, size_t bits, lr_share *shares)
{
    /* An output's noise is known only as what is left of 1, so some must be left. */
    const double most_explained = 0.9;
    double explained = cblas_dasum((int)bits, weights, 1);
    double scale = most_explained / fmax(explained, most_explained);
    for (size_t share = 0; share < LR_SHARES; share++) {
        double means[LR_CLASSES] = {0};
        for (size_t bit = 0; bit < bits; bit++) {
            double root = copysign(sqrt(scale * fabs(weights[bit])), share ? weights[bit] : 1);
            for (size_t value = 0; value < LR_CLASSES; value++) {
                means[value] += root * sign_of(value, bit);
            }
        }
        lr_share_set_means(&shares[share], 0, means, scale * explained);
    }
}

static lr_status learn(learning *self, double budget, lr_pair_coverage *coverage, lr_error *error)
{
    lr_masking *masking = self->masking;
    const lr_profile *profile = masking->profile;
    for (size_t subkey = 0; subkey < masking->subkeys; subkey++) {
        lr_masked_subkey *own = &masking->of[subkey];
        own->in_use &= predict(&profile->of[subkey], &profile->classes, own->prediction);
    }
    LR_TRY(lr_shares_scan_pairs(masking, budget, coverage, error));
    for (size_t subkey = 0; subkey < masking->subkeys; subkey++) {
        masking->of[subkey].in_use &= masking->of[subkey].shares->point_count > 0;
    }
    LR_TRY(sum_products(self, error));
    for (size_t subkey = 0; subkey < masking->subkeys; subkey++) {
        lr_masked_subkey *own = &masking->of[subkey];
        own->in_use = own->in_use && pair_leaks(&self->of[subkey].products, &profile->of[subkey],
                                                own->prediction, coverage->pairs);
        for (lr_share *share = own->shares; own->in_use && share < own->shares + LR_SHARES;
             share++) {
            share->points->mean += share->offsets[0] / share->filters[0][0];
            share->offsets[0] = 0;
        }
    }
    for (int search = 0; search < SEARCHES; search++) {
        double weakest[LR_SUBKEYS_AT_ONCE];
        LR_TRY(lr_shares_choose_boxes(masking, make_regressors, weakest, error));
        LR_TRY(
            lr_share_pass_run(masking, (lr_share_pass){NULL, add_moments, .shared = self}, error));
        for (size_t subkey = 0; subkey < masking->subkeys; subkey++) {
            if (masking->of[subkey].in_use) {
                moments *sums = &self->of[subkey].moments;
                alternate(sums, masking->of[subkey].shares, lr_profile_traces(masking));
                memset(sums, 0, sizeof *sums);
            }
        }
    }
    LR_TRY(sum_products(self, error));
    for (size_t subkey = 0; subkey < masking->subkeys; subkey++) {
        if (masking->of[subkey].in_use) {
            double weights[LR_MAX_VALUE_BITS];
            size_t bits = profile->classes.target->info.value_bits;
            weigh_bits(&self->of[subkey].products, &profile->of[subkey], bits, weights);
            set_means(weights, bits, masking->of[subkey].shares);
        }
    }
    return LR_OK;
}

lr_status lr_shares_learn_from_pairs(lr_masking *masking, double budget, lr_pair_coverage *coverage,
                                     lr_error *error)
{
    learning *self = calloc(1, sizeof *self + masking->subkeys * sizeof *self->of);
    if (!self) {
        return LR_OUT_OF_MEMORY(error);
    }
    self->masking = masking;
    lr_status status = learn(self, budget, coverage, error);
    free(self);
    return status;
}
