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

enum { CLASS_TABLES = 6 };

/* A floor on the noise, as a share of the variance, which keeps the covariance invertible. */
#define LEAST_NOISE 1e-6

/* The other subkeys' templates are used for this one only if they fit it with this z-score,
 * squared. */
#define SHARING_THRESHOLD 9.0

typedef struct {
    lr_profile *profile;
    const lr_points *points;
    lr_template *templates;
    double *origin;
    double *sums;     /* (subkeys, LR_CLASSES, width) */
    double *products; /* (subkeys, points, points), the upper triangles */
} training;

static lr_status add_batch(void *shared, const lr_stream_batch *batch, size_t subkey,
                           lr_error *error)
{
    (void)error;
    const training *self = shared;
    size_t count = self->points->count;
    const size_t *places = self->points->of[subkey].places;
    double *own = self->templates[subkey].means; /* not yet in use */
    lr_profile_add(batch, subkey, self->sums + subkey * LR_CLASSES * batch->width);
    for (size_t first = 0; first < batch->rows; first += LR_CLASSES) {
        size_t rows = lr_min(LR_CLASSES, batch->rows - first);
        for (size_t row = 0; row < rows; row++) {
            for (size_t i = 0; i < count; i++) {
                own[row * count + i] = batch->values[(first + row) * batch->width + places[i]];
            }
        }
        cblas_dsyrk(CblasRowMajor, CblasUpper, CblasTrans, (int)count, (int)rows, 1, own,
                    (int)count, 1, self->products + subkey * count * count, (int)count);
    }
    return LR_OK;
}

/* One subkey. The tables are (LR_CLASSES, points), and the first four are in standard deviations.
 */
typedef struct {
    const lr_classes *classes;
    const lr_labelling *labelling;
    lr_template *template;
    int count;
    double *total; /* the correlations of the points, as an upper triangle */
    double *raw, *clean, *others, *fitted, *whitened, *scratch;
    double *inverse; /* of the transform, transposed */
    lr_design others_design;
    double variances[LR_MAX_POI];
} fit;

static void standardise(const training *data, size_t subkey, fit *self)
{
    const lr_profile *profile = data->profile;
    size_t count = data->points->count, width = data->points->width;
    double traces = self->labelling->design.traces, means[LR_MAX_POI];
    double *scales = self->template->scales;
    for (size_t i = 0; i < count; i++) {
        size_t place = data->points->of[subkey].places[i];
        const double *sums = data->sums + place;
        double raw[LR_CLASSES], clean[LR_CLASSES];
        means[i] =
            lr_profile_fold(self->labelling, sums + subkey * LR_CLASSES * width, width, raw, clean);
        double variance = self->total[i * count + i] / traces - means[i] * means[i];
        scales[i] = variance > 1e-280 ? 1 / sqrt(variance) : 0;
        self->template->centre[i] = data->origin[place] + means[i];
        cblas_daxpy(LR_CLASSES, scales[i], raw, 1, self->raw + i, self->count);
        cblas_daxpy(LR_CLASSES, scales[i], clean, 1, self->clean + i, self->count);
        for (size_t other = 0; other < profile->subkeys; other++) {
            if (other != subkey) {
                lr_profile_fold(&profile->of[other], sums + other * LR_CLASSES * width, width, raw,
                                clean);
                cblas_daxpy(LR_CLASSES, scales[i], clean, 1, self->others + i, self->count);
            }
        }
        for (size_t j = 0; j <= i; j++) {
            double *product = &self->total[j * count + i];
            *product = (*product / traces - means[i] * means[j]) * scales[i] * scales[j];
        }
    }
}

/* The pooled covariance: that of the traces around the fitted means. */
static void pool_covariance(const fit *self, double *pooled)
{
    const lr_design *design = &self->labelling->design;
    size_t count = (size_t)self->count;
    for (size_t i = 0; i < LR_CLASSES * count; i++) {
        self->scratch[i] = self->raw[i] - design->counts[i / count] * self->fitted[i] / 2;
    }
    memcpy(pooled, self->total, count * count * sizeof *pooled);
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
    for (size_t i = 0; i < LR_CLASSES * count; i++) {
        energy += self->labelling->design.counts[i / count] * means[i] * means[i];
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
        whiten_sums(self, self->others);
        lr_shrink(&shrinkage, &self->others_design, self->whitened, means);
    }
    whiten_sums(self, self->clean);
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
    size_t count = data->points->count, table = LR_CLASSES * count;
    double *room = lr_allocate_zeroed(CLASS_TABLES * table + count * count, sizeof *room);
    if (!room) {
        return LR_OUT_OF_MEMORY(error);
    }
    fit self = {
        .classes = &profile->classes,
        .labelling = &profile->of[subkey],
        .template = &data->templates[subkey],
        .count = (int)count,
        .total = data->products + subkey * count * count,
        .raw = room,
        .clean = room + table,
        .others = room + 2 * table,
        .fitted = room + 3 * table,
        .whitened = room + 4 * table,
        .scratch = room + 5 * table,
        .inverse = room + CLASS_TABLES * table,
    };
    for (size_t other = 0; other < profile->subkeys; other++) {
        cblas_daxpy(LR_CLASSES, other != subkey, profile->of[other].design.counts, 1,
                    self.others_design.counts, 1);
    }
    if (profile->subkeys > 1) {
        lr_design_complete(&self.others_design, self.classes);
    }
    standardise(data, subkey, &self);
    lr_status status = alternate(&self, error);
    free(room);
    return status;
}

size_t lr_templates_bytes(size_t subkeys, size_t points, size_t samples)
{
    /* Sums over 4, 16, 64 and 256 samples add up to a third to the points that there can be. */
    size_t tables =
        lr_min(subkeys * points, samples + samples / 3 + 4) + (CLASS_TABLES + 1) * points;
    size_t squares = 5 * points * points; /* two are LAPACK's */
    size_t class_counts = sizeof(uint32_t) * LR_MAX_GUESSES * LR_CLASSES;
    return subkeys *
           ((LR_CLASSES * tables + squares) * sizeof(double) + class_counts + sizeof(lr_labelling));
}

static lr_status learn(training *self, const lr_resources *resources, lr_error *error)
{
    size_t count = self->points->count, subkeys = self->profile->subkeys;
    for (lr_template *one = self->templates; one < self->templates + subkeys; one++) {
        one->transform = lr_allocate(count * count, sizeof(double));
        one->means = lr_allocate(LR_CLASSES * count, sizeof(double));
        if (!one->transform || !one->means) {
            return LR_OUT_OF_MEMORY(error);
        }
    }
    lr_stream stream = {.columns = self->points->columns,
                        .lengths = self->points->lengths,
                        .width = self->points->width,
                        .origin = self->origin,
                        .task = add_batch,
                        .task_count = subkeys,
                        .shared = self};
    LR_TRY(lr_profile_stream(self->profile, stream, resources, error));
    return lr_parallel(resources, subkeys, fit_subkey, self, error);
}

lr_status lr_templates_learn(lr_profile *profile, const lr_points *points,
                             const lr_resources *resources, lr_template *templates, lr_error *error)
{
    size_t subkeys = profile->subkeys;
    training self = {
        profile,
        points,
        templates,
        .origin = lr_allocate(points->width, sizeof(double)),
        .sums = lr_allocate_zeroed(subkeys * LR_CLASSES * points->width, sizeof(double)),
        .products = lr_allocate_zeroed(subkeys * points->count * points->count, sizeof(double)),
    };
    lr_status status = self.origin && self.sums && self.products ? learn(&self, resources, error)
                                                                 : LR_OUT_OF_MEMORY(error);
    free(self.origin);
    free(self.sums);
    free(self.products);
    return status;
}

void lr_templates_free(lr_template *templates, size_t subkeys)
{
    for (size_t i = 0; i < subkeys; i++) {
        free(templates[i].transform);
        free(templates[i].means);
    }
}
