#include "attacks/template/learn.h"

#include "attacks/template/shrink.h"
#include "base/blas.h"
#include "base/eigen.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "base/sizes.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { CLASS_TABLES = 3 };

/* A floor on the noise, as a share of the variance, which keeps the covariance invertible. */
#define LEAST_NOISE 1e-6

/* The other subkeys' templates are used for this one only if they fit it with this z-score,
 * squared. */
#define SHARING_THRESHOLD 9.0

typedef struct {
    const lr_profile *profile;
    size_t points;
    const lr_point_moments *moments;
    lr_template *templates;
} training;

/* One subkey. The tables are (LR_CLASSES, points), and the first is in standard deviations. */
typedef struct {
    const lr_classes *classes;
    const lr_labelling *labelling;
    lr_template *template;
    int count;
    const lr_point_moments *moments;
    double *fitted, *whitened, *scratch;
    double *inverse; /* of the transform, transposed */
    lr_design others_design;
    double variances[LR_MAX_POI];
} fit;

/* The pooled covariance: that of the traces around the fitted means. */
static void pool_covariance(const fit *self, double *pooled)
{
    const lr_design *design = &self->labelling->design;
    size_t count = (size_t)self->count;
    for (size_t class = 0; class < LR_CLASSES; class ++) {
        for (size_t i = class * count; i < (class + 1) * count; i++) {
            self->scratch[i] = self->moments->raw[i] - design->counts[class] * self->fitted[i] / 2;
        }
    }
    memcpy(pooled, self->moments->correlations, count * count * sizeof *pooled);
    cblas_dsyr2k(CblasRowMajor, CblasUpper, CblasTrans, self->count, LR_CLASSES,
                 -1 / design->traces, self->fitted, self->count, self->scratch, self->count, 1,
                 pooled, self->count);
}

/* The pooled correlations are shrunk towards zero, the more so the fewer traces there are for each
 * point. A flat sample gets a variance of 1 to keep the matrix regular; its scale of 0 keeps it out
 * of every score. */
static lr_status whiten(fit *self, lr_error *error)
{
    size_t count = (size_t)self->count;
    double *axes = self->template->transform, spreads[LR_MAX_POI], varying = 0;
    bool singular = false;
    pool_covariance(self, axes);
    for (size_t i = 0; i < count; i++) {
        bool flat = self->template->scales[i] == 0;
        double *variance = &axes[i * count + i];
        singular |= !flat && *variance < LEAST_NOISE;
        varying += !flat;
        *variance = flat ? 1 : fmax(*variance, LEAST_NOISE);
        spreads[i] = sqrt(*variance);
        for (size_t j = 0; j <= i; j++) {
            axes[j * count + i] /= spreads[i] * spreads[j];
        }
    }
    LR_TRY(lr_eigen(LR_F64, count, axes, self->variances, "the profile's covariance", error));
    self->template->singular = singular || self->variances[0] < 1e-9;
    double crowding = fmin(varying / self->labelling->design.traces, 1);
    double ridge = fmax(crowding * crowding, LEAST_NOISE);
    for (size_t axis = 0; axis < count; axis++) {
        self->variances[axis] = (1 - ridge) * fmax(self->variances[axis], 0) + ridge;
        for (size_t i = 0; i < count; i++) {
            double spread = sqrt(self->variances[axis]) * spreads[i];
            self->inverse[axis * count + i] = axes[axis * count + i] * spread;
            axes[axis * count + i] /= spread;
        }
    }
    return LR_OK;
}

static void whiten_sums(const fit *self, const double *sums)
{
    cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasTrans, LR_CLASSES, self->count, self->count, 1,
                sums, self->count, self->template->transform, self->count, 0, self->whitened,
                self->count);
}

/* In hardware all subkeys leak alike, so the others offer many more traces for this one's means.
 * Their means are scaled by least squares to fit its sums, or set to zero if the fit is not
 * significant. */
static void scale_to_fit(const fit *self, double *means)
{
    size_t count = (size_t)self->count;
    double match = cblas_ddot(LR_CLASSES * self->count, means, 1, self->whitened, 1), energy = 0;
    for (size_t class = 0; class < LR_CLASSES; class ++) {
        const double *mean = means + class * count;
        energy += self->labelling->design.counts[class] * cblas_ddot(self->count, mean, 1, mean, 1);
    }
    bool shared = energy > 0 && match * match > SHARING_THRESHOLD * energy;
    cblas_dscal(LR_CLASSES * self->count, shared ? match / energy : 0, means, 1);
}

static void estimate_means(const fit *self)
{
    double *means = self->template->means;
    lr_shrinkage shrinkage = {self->classes, (size_t)self->count, self->variances,
                              self->labelling->by_text, self->scratch};
    memset(means, 0, LR_CLASSES * shrinkage.axes * sizeof *means);
    if (self->others_design.traces > 0) {
        whiten_sums(self, self->moments->others);
        lr_shrink(&shrinkage, &self->others_design, self->whitened, means);
    }
    whiten_sums(self, self->moments->clean);
    scale_to_fit(self, means);
    lr_shrink(&shrinkage, &self->labelling->design, self->whitened, means);
    cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, LR_CLASSES, self->count, self->count, 1,
                means, self->count, self->inverse, self->count, 0, self->fitted, self->count);
}

/* Means and covariance depend on each other. The first round takes all variance for noise. */
static lr_status alternate(fit *self, lr_error *error)
{
    for (int round = 0; round < 2; round++) {
        LR_TRY(whiten(self, error));
        estimate_means(self);
    }
    LR_TRY(whiten(self, error));
    whiten_sums(self, self->fitted);
    cblas_dcopy(LR_CLASSES * self->count, self->whitened, 1, self->template->means, 1);
    lr_model_waveform(&self->labelling->design, self->template->means, (size_t)self->count,
                      self->template->waveform);
    return LR_OK;
}

static lr_status fit_subkey(void *shared, size_t subkey, unsigned worker, lr_error *error)
{
    (void)worker;
    const training *data = shared;
    const lr_profile *profile = data->profile;
    size_t count = data->points, table = LR_CLASSES * count;
    double *room = lr_allocate_zeroed(CLASS_TABLES * table + count * count, sizeof *room);
    if (!room) {
        return LR_OUT_OF_MEMORY(error);
    }
    fit self = {
        .classes = &profile->classes,
        .labelling = &profile->of[subkey],
        .template = &data->templates[subkey],
        .count = (int)count,
        .moments = &data->moments[subkey],
        .fitted = room,
        .whitened = room + table,
        .scratch = room + 2 * table,
        .inverse = room + CLASS_TABLES * table,
    };
    for (size_t other = 0; other < profile->subkeys; other++) {
        cblas_daxpy(LR_CLASSES, other != subkey, profile->of[other].design.counts, 1,
                    self.others_design.counts, 1);
    }
    if (profile->subkeys > 1) {
        lr_design_complete(&self.others_design, self.classes);
    }
    lr_status status = alternate(&self, error);
    free(room);
    return status;
}

size_t lr_templates_bytes(size_t subkeys, size_t points)
{
    size_t table = LR_CLASSES * points * sizeof(double), stride = lr_product_stride(points);
    size_t squares =
        (4 * points * points + stride * stride) * sizeof(double); /* two are LAPACK's */
    size_t class_counts = sizeof(uint32_t) * LR_MAX_GUESSES * LR_CLASSES;
    size_t later = (CLASS_TABLES + 1) * table + squares + class_counts;
    return subkeys * (sizeof(lr_labelling) + 3 * table + lr_max(lr_class_sums_bytes(), later));
}

lr_status lr_templates_learn(const lr_profile *profile, size_t points,
                             const lr_point_moments *moments, const lr_resources *resources,
                             lr_template *templates, lr_error *error)
{
    for (size_t subkey = 0; subkey < profile->subkeys; subkey++) {
        lr_template *own = &templates[subkey];
        own->centre = moments[subkey].centre;
        own->scales = moments[subkey].scales;
        own->transform = lr_allocate(points * points, sizeof(double));
        own->means = lr_allocate(LR_CLASSES * points, sizeof(double));
        if (!own->transform || !own->means) {
            return LR_OUT_OF_MEMORY(error);
        }
    }
    training self = {profile, points, moments, templates};
    return lr_parallel(resources, profile->subkeys, fit_subkey, &self, error);
}

void lr_templates_free(lr_template *templates, size_t subkeys)
{
    for (size_t i = 0; i < subkeys; i++) {
        free(templates[i].transform);
        free(templates[i].means);
    }
}
