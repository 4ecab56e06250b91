#include "attacks/template/shrink.h"

#include "base/blas.h"
#include "base/sizes.h"

#include <math.h>
#include <string.h>

/* An effect with a squared z-score above this gets a prior of its own, so that it is kept even if
 * all the others are noise. That is for up to 8 effects. The largest of n chance squares grows as
 * 2 ln n, and so does the threshold beyond 8. */
#define OUTLYING_EFFECT 10.0

/* Estimates of effects, in the shrinkage's scratch. A row's noise has variance 1 / count. */
typedef struct {
    double *values;
    const double *counts;
    size_t count, axes;
} effects;

/* The variance of true effects, from the excess of their squares. One standard error is taken off,
 * so that noise alone seldom gives any. */
static double prior_variance(double excess, double null_variance, double weight)
{
    return weight > 0 ? fmax(excess - sqrt(null_variance), 0) / weight : 0;
}

static double kept_share(double count, double prior)
{
    return count * prior / (1 + count * prior);
}

/* A signal that is spread evenly over the axes would whiten to almost nothing but the weakest ones,
 * which real leakage does not do. So axis i gets a prior variance in proportion to
 * v_i / (v_i + ridge), with the ridge that shows the most signal. */
static void fit_priors(effects rows, const double *variances, double *priors)
{
    static const double ridges[] = {0, 1e-3, 1e-2, 0.1, 1, 10};
    double excesses[LR_MAX_POI] = {0}, filled = 0, traces = 0, best = -INFINITY;
    for (size_t row = 0; row < rows.count; row++) {
        const double *values = rows.values + row * rows.axes;
        for (size_t i = 0; rows.counts[row] > 0 && i < rows.axes; i++) {
            excesses[i] += rows.counts[row] * values[i] * values[i] - 1;
        }
        filled += rows.counts[row] > 0;
        traces += rows.counts[row];
    }
    memset(priors, 0, rows.axes * sizeof *priors);
    for (const double *ridge = ridges; ridge < ridges + LR_COUNT_OF(ridges); ridge++) {
        double shape[LR_MAX_POI], excess = 0, norm = 0;
        for (size_t i = 0; i < rows.axes; i++) {
            shape[i] = variances[i] / (variances[i] + *ridge);
            excess += shape[i] * excesses[i];
            norm += shape[i] * shape[i];
        }
        if (excess / sqrt(norm) > best) {
            best = excess / sqrt(norm);
            double scale = prior_variance(excess, 2 * filled * norm, traces * norm);
            for (size_t i = 0; i < rows.axes; i++) {
                priors[i] = scale * shape[i];
            }
        }
    }
}

/* Finer effects mostly scale the model's waveform, so the part along it (a unit vector, or zero)
 * has a prior of its own. */
static void shrink_effects(const lr_shrinkage *self, effects rows, const double *waveform,
                           bool only_along)
{
    double along[LR_CLASSES], priors[LR_MAX_POI], excess = 0, filled = 0, traces = 0;
    int axes = (int)rows.axes;
    for (size_t row = 0; row < rows.count; row++) {
        along[row] = cblas_ddot(axes, rows.values + row * rows.axes, 1, waveform, 1);
        cblas_daxpy(axes, -along[row], waveform, 1, rows.values + row * rows.axes, 1);
        excess += rows.counts[row] * along[row] * along[row];
        filled += rows.counts[row] > 0;
        traces += rows.counts[row];
    }
    double common = prior_variance(excess - filled, 2 * filled, traces);
    double outlying = OUTLYING_EFFECT + 2 * log(fmax(filled / 8, 1));
    fit_priors(rows, self->variances, priors);
    for (size_t row = 0; row < rows.count; row++) {
        double count = rows.counts[row], *values = rows.values + row * rows.axes;
        double own = count > 0 ? along[row] * along[row] - outlying / count : 0;
        double kept = along[row] * kept_share(count, fmax(common, own));
        for (size_t i = 0; i < rows.axes; i++) {
            values[i] *= only_along ? 0 : kept_share(count, priors[i]);
            values[i] += kept * waveform[i];
        }
    }
}

typedef struct {
    const lr_shrinkage *shrinkage;
    const lr_design *design;
    const double *sums;
    double *means;
    double waveform[LR_MAX_POI];
} fit;

static void add_unexplained(const fit *self, size_t class, double weight, double *total)
{
    size_t axes = self->shrinkage->axes;
    cblas_daxpy((int)axes, weight, self->sums + class * axes, 1, total, 1);
    cblas_daxpy((int)axes, -weight * self->design->counts[class], self->means + class * axes, 1,
                total, 1);
}

static void add_functions(const fit *self, size_t first, size_t count)
{
    static const double ones[LR_MOST_FUNCTIONS] = {1, 1, 1, 1, 1, 1, 1, 1, 1};
    const lr_shrinkage *shrinkage = self->shrinkage;
    effects rows = {shrinkage->scratch, ones, count, shrinkage->axes};
    memset(rows.values, 0, count * rows.axes * sizeof(double));
    for (size_t row = 0; row < count; row++) {
        for (size_t class = 0; class < shrinkage->classes->count; class ++) {
            add_unexplained(self, class, self->design->functions[first + row][class],
                            rows.values + row * rows.axes);
        }
    }
    shrink_effects(shrinkage, rows, self->waveform, false);
    for (size_t row = 0; row < count; row++) {
        cblas_dger(CblasRowMajor, LR_CLASSES, (int)rows.axes, 1,
                   self->design->functions[first + row], 1, rows.values + row * rows.axes, 1,
                   self->means, (int)rows.axes);
    }
}

/* Without `group_of`, each class is a group. */
static void add_groups(const fit *self, const uint8_t *group_of, size_t groups, bool only_along)
{
    const lr_shrinkage *shrinkage = self->shrinkage;
    size_t classes = shrinkage->classes->count, axes = shrinkage->axes;
    double counts[LR_CLASSES] = {0};
    effects rows = {shrinkage->scratch, counts, groups, axes};
    memset(rows.values, 0, groups * axes * sizeof(double));
    for (size_t class = 0; class < classes; class ++) {
        counts[group_of ? group_of[class] : class] += self->design->counts[class];
    }
    for (size_t class = 0; class < classes; class ++) {
        size_t group = group_of ? group_of[class] : class;
        add_unexplained(self, class, 1 / fmax(counts[group], 1), rows.values + group * axes);
    }
    shrink_effects(shrinkage, rows, self->waveform, only_along);
    for (size_t class = 0; class < classes; class ++) {
        size_t group = group_of ? group_of[class] : class;
        cblas_daxpy((int)axes, 1, rows.values + group * axes, 1, self->means + class * axes, 1);
    }
}

void lr_model_waveform(const lr_design *design, const double *means, size_t axes, double *waveform)
{
    memset(waveform, 0, axes * sizeof *waveform);
    for (size_t class = 0; class < LR_CLASSES; class ++) {
        cblas_daxpy((int)axes, design->counts[class] * design->functions[0][class],
                    means + class * axes, 1, waveform, 1);
    }
    double norm = cblas_dnrm2((int)axes, waveform, 1);
    cblas_dscal((int)axes, norm > 1e-9 ? 1 / norm : 0, waveform, 1);
}

void lr_shrink(const lr_shrinkage *shrinkage, const lr_design *design, const double *sums,
               double *means)
{
    const lr_classes *classes = shrinkage->classes;
    fit self = {.shrinkage = shrinkage, .design = design, .sums = sums};
    self.means = means;
    lr_model_waveform(design, means, shrinkage->axes, self.waveform);
    add_functions(&self, 0, 1);
    lr_model_waveform(design, means, shrinkage->axes, self.waveform);
    add_functions(&self, 1, design->function_count - 1);
    if (classes->levels < classes->count) {
        add_groups(&self, classes->level, classes->levels, false);
    }
    add_groups(&self, NULL, classes->count, shrinkage->cautious);
}
