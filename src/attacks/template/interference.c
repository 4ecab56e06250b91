#include "attacks/template/interference.h"

#include "attacks/peaks.h"
#include "attacks/template/blocks.h"
#include "base/blas.h"
#include "base/error.h"
#include "base/parallel.h"
#include "base/sizes.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Only so many attacked traces are kept and refined; the rest count as they were matched. Where 15
 * others make a tenth of the noise, these give a typical subkey a z-score of 10, so that more could
 * decide nothing. They take less memory than the match has released. */
enum { MOST_TRACES = 16384 };

/* On measured hardware three rounds do. The rest serve devices with next to no other noise. */
enum { MOST_ROUNDS = 8 };

/* Removing a share of the noise saves that share of the traces. Less is not worth the time. */
#define LEAST_SHARE 0.01

/* The rounds end when no guess's probability moves by more than this. */
#define SETTLED 0.01

/* Guesses below this probability together move an expectation by under 0.03% of its range. */
#define NEGLIGIBLE 1e-6

/* One subkey. A trace is projected on the model's waveform, along which the template's noise has
 * variance 1. */
typedef struct {
    double filter[LR_MAX_POI];
    double means[LR_CLASSES]; /* projected */
    double signal;            /* their variance in the profile */
    double model[LR_CLASSES]; /* with mean 0 and variance 1 in the profile */

    /* Sums over the profile, of this model or of the projection's residual with each model. */
    double model_products[LR_SUBKEYS_AT_ONCE], residual_products[LR_SUBKEYS_AT_ONCE];
    double residual_variation; /* the sum of its squares about its mean */
    double
        couplings[LR_SUBKEYS_AT_ONCE]; /* what each other subkey's model adds to the projection */
    double share;                      /* of the noise, that they explain */

    /* For each guess: its log-likelihood without the part along the waveform, and half the sum of
     * squares of its class means about their own mean. */
    double across[LR_MAX_GUESSES], energies[LR_MAX_GUESSES];
    double uncertainty; /* the model's variance over the guesses, on average */
    /* For each attacked trace: */
    lr_label labels[MOST_TRACES];
    float projections[MOST_TRACES], expected[MOST_TRACES];
} channel;

typedef struct {
    const lr_scoring_job *job;
    lr_profile *profile;
    const lr_points *points;
    const lr_point_moments *moments;
    const lr_template *templates;
    lr_scores *scores;
    size_t traces; /* the attacked ones that are kept */
    double residuals[MOST_TRACES];
    channel of[];
} subtraction;

static void find_filter(subtraction *self, size_t subkey)
{
    channel *own = &self->of[subkey];
    const lr_template *template = &self->templates[subkey];
    const lr_design *design = &self->profile->of[subkey].design;
    int points = (int)self->points->count;
    const double *waveform = template->waveform;
    for (size_t class = 0; class < LR_CLASSES; class ++) {
        own->model[class] = design->functions[0][class] * sqrt(design->traces);
    }
    cblas_dgemv(CblasRowMajor, CblasNoTrans, LR_CLASSES, points, 1, template->means, points,
                waveform, 1, 0, own->means, 1);
    own->signal = lr_weighted_dot(design->counts, own->means, own->means) / design->traces;
    cblas_dgemv(CblasRowMajor, CblasTrans, points, points, 1, template->transform, points, waveform,
                1, 0, own->filter, 1);
}

/* A residual is the projection less its class's mean. The projection's part in each sum follows
 * from the moments, so the profile's traces need not be read again. */
static void add_projections(subtraction *self, size_t subkey)
{
    channel *own = &self->of[subkey];
    const lr_point_moments *moments = &self->moments[subkey];
    const lr_design *design = &self->profile->of[subkey].design;
    size_t count = self->points->count;
    int points = (int)count;
    cblas_dgemv(CblasRowMajor, CblasNoTrans, (int)self->profile->subkeys, points,
                sqrt(design->traces), moments->slopes, points, own->filter, 1, 0,
                own->residual_products, 1);
    double variance = 0, sums[LR_CLASSES];
    for (size_t i = 0; i < count; i++) {
        const double *row = moments->correlations + i * count + i, *filter = own->filter + i;
        variance +=
            *filter * (2 * cblas_ddot((int)(count - i), row, 1, filter, 1) - *row * *filter);
    }
    cblas_dgemv(CblasRowMajor, CblasNoTrans, LR_CLASSES, points, 1, moments->raw, points,
                own->filter, 1, 0, sums, 1);
    double mean = cblas_ddot(LR_CLASSES, design->counts, 1, own->means, 1) / design->traces;
    own->residual_variation = design->traces * (variance + own->signal - mean * mean) -
                              2 * cblas_ddot(LR_CLASSES, sums, 1, own->means, 1);
}

/* The rest of those sums needs only the labels. */
static lr_status add_labels(subtraction *self, lr_error *error)
{
    enum { ROWS = 128 };
    lr_profile *profile = self->profile;
    lr_range all = profile->selection.rows;
    size_t subkeys = profile->subkeys;
    for (size_t first = all.begin; first < all.end; first += ROWS) {
        uint8_t labels[ROWS * LR_SUBKEYS_AT_ONCE];
        size_t rows = lr_min(ROWS, all.end - first);
        LR_TRY(lr_poll(self->job->resources, error));
        LR_TRY(
            lr_source_read_bytes(&profile->labels, (lr_range){first, first + rows}, labels, error));
        for (const uint8_t *row = labels; row < labels + rows * subkeys; row += subkeys) {
            double models[LR_SUBKEYS_AT_ONCE], means[LR_SUBKEYS_AT_ONCE];
            for (size_t subkey = 0; subkey < subkeys; subkey++) {
                size_t class = profile->of[subkey].class_of[row[subkey]];
                models[subkey] = self->of[subkey].model[class];
                means[subkey] = self->of[subkey].means[class];
            }
            for (size_t subkey = 0; subkey < subkeys; subkey++) {
                for (size_t other = 0; other < subkeys; other++) {
                    self->of[subkey].model_products[other] += models[other] * models[subkey];
                    self->of[subkey].residual_products[other] -= models[other] * means[subkey];
                }
            }
        }
    }
    return LR_OK;
}

/* Regresses the residual on the other subkeys' models. The fit is shrunk by what chance would
 * explain: the mean of a chi-square and four of its standard deviations, which 15 others exceed
 * once in 800 times. So software, whose subkeys leak apart, is left as it is. */
static void fit_couplings(subtraction *self, size_t subkey)
{
    channel *own = &self->of[subkey];
    size_t subkeys = self->profile->subkeys;
    double traces = self->profile->of[subkey].design.traces,
           gram[LR_SUBKEYS_AT_ONCE * LR_SUBKEYS_AT_ONCE];
    for (size_t i = 0; i < subkeys; i++) {
        for (size_t j = 0; j < subkeys; j++) {
            gram[i * subkeys + j] = i == subkey || j == subkey ? 0 : self->of[i].model_products[j];
        }
        gram[i * subkeys + i] += 1e-6 * traces; /* models may be constant, or equal */
        own->couplings[i] = i == subkey ? 0 : own->residual_products[i];
    }
    lapack_int side = (lapack_int)subkeys, one = 1, failure;
    LAPACK_dposv("U", &side, &one, gram, &side, own->couplings, &side, &failure);
    double explained = cblas_ddot(side, own->couplings, 1, own->residual_products, 1);
    double total = own->residual_variation;
    double others = (double)subkeys - 1, by_chance = (others + 4 * sqrt(2 * others)) / traces;
    double share = failure || total <= 0 ? 0 : fmin(explained / total, 1) - by_chance;
    own->share = share >= LEAST_SHARE ? share : 0;
    cblas_dscal(side, own->share > 0 ? share / (share + by_chance) : 0, own->couplings, 1);
}

static void keep_attacked(void *shared, const lr_block *block)
{
    subtraction *self = shared;
    channel *own = &self->of[block->subkey];
    const double *scales = self->templates[block->subkey].scales;
    for (size_t row = 0; row < block->rows; row++) {
        const double *values = block->values + row * block->stride;
        double sum = 0;
        for (size_t i = 0; i < self->points->count; i++) {
            sum += own->filter[i] * lr_template_clip(values[i] * scales[i]);
        }
        own->projections[block->first + row] = (float)sum;
        own->labels[block->first + row] = block->labels[row];
    }
}

/* Under a guess, the class is classes[guess] ^ previous. */
typedef struct {
    const lr_value *classes;
    unsigned previous;
} hypotheses;

static hypotheses hypotheses_of(const subtraction *self, size_t subkey, size_t trace)
{
    lr_label_parts parts =
        lr_label_split(self->job->target->structure, self->of[subkey].labels[trace]);
    return (hypotheses){lr_classes_of(&self->profile->classes, subkey, parts.input),
                        parts.previous};
}

/* An offset stays as the match has weighed it. Returns the variance. */
static double centre_residuals(subtraction *self)
{
    double sum = 0, squares = 0;
    for (size_t trace = 0; trace < self->traces; trace++) {
        sum += self->residuals[trace];
    }
    for (size_t trace = 0; trace < self->traces; trace++) {
        self->residuals[trace] -= sum / (double)self->traces;
        squares += self->residuals[trace] * self->residuals[trace];
    }
    return squares / (double)self->traces;
}

/* The projections less the others' expected leakage. Returns their variance. */
static double find_residuals(subtraction *self, size_t subkey)
{
    const channel *own = &self->of[subkey];
    double *residuals = self->residuals;
    for (size_t trace = 0; trace < self->traces; trace++) {
        residuals[trace] = own->projections[trace];
        for (size_t other = 0; other < self->scores->subkeys; other++) {
            residuals[trace] -= own->couplings[other] * self->of[other].expected[trace];
        }
    }
    return centre_residuals(self);
}

/* A glitch would count for more as the noise falls, and reach every subkey. So no residual lies
 * further beyond the class means than Gaussian noise does once in 16,000 traces. Returns their
 * variance. */
static double clip_residuals(subtraction *self, size_t subkey, double variance)
{
    const double *means = self->of[subkey].means;
    double limit = 4 * sqrt(variance) + fabs(means[cblas_idamax(LR_CLASSES, means, 1)]);
    for (size_t trace = 0; trace < self->traces; trace++) {
        self->residuals[trace] = fmax(fmin(self->residuals[trace], limit), -limit);
    }
    return centre_residuals(self);
}

/* Before anything is expected, the residuals are the projections. */
static void split_likelihoods(subtraction *self, size_t subkey)
{
    channel *own = &self->of[subkey];
    size_t guesses = self->scores->guesses;
    double sums[LR_MAX_GUESSES] = {0};
    memcpy(own->across, self->scores->log_likelihood + subkey * guesses, guesses * sizeof(double));
    find_residuals(self, subkey);
    for (size_t trace = 0; trace < self->traces; trace++) {
        hypotheses under = hypotheses_of(self, subkey, trace);
        for (size_t guess = 0; guess < guesses; guess++) {
            double mean = own->means[under.classes[guess] ^ under.previous];
            sums[guess] += mean;
            own->energies[guess] += mean * mean / 2;
            own->across[guess] -= mean * self->residuals[trace];
        }
    }
    for (size_t guess = 0; guess < guesses; guess++) {
        own->energies[guess] -= sums[guess] * sums[guess] / (double)self->traces / 2;
        own->across[guess] += own->energies[guess];
    }
    own->uncertainty = 1;
}

/* The noise loses the others' share as far as they are certain. But it is never taken for less than
 * the residuals show, because guesses may be certain and wrong. */
static double noise_left(const subtraction *self, size_t subkey, double residual_variance)
{
    const channel *own = &self->of[subkey];
    double whole = 0, removed = 0;
    for (size_t other = 0; other < self->scores->subkeys; other++) {
        double variance = own->couplings[other] * own->couplings[other];
        whole += variance;
        removed += variance * (1 - self->of[other].uncertainty);
    }
    double predicted = whole > 0 ? 1 - own->share * removed / whole : 1;
    return fmin(fmax(predicted, residual_variance - own->signal), 1);
}

/* Returns the most that a guess's probability has moved. */
static double rescore(subtraction *self, size_t subkey, double noise)
{
    const channel *own = &self->of[subkey];
    size_t guesses = self->scores->guesses, first = subkey * guesses;
    double agreement[LR_MAX_GUESSES] = {0}, before[LR_MAX_GUESSES], moved = 0;
    for (size_t trace = 0; trace < self->traces; trace++) {
        hypotheses under = hypotheses_of(self, subkey, trace);
        double residual = self->residuals[trace];
        for (size_t guess = 0; guess < guesses; guess++) {
            agreement[guess] += own->means[under.classes[guess] ^ under.previous] * residual;
        }
    }
    for (size_t guess = 0; guess < guesses; guess++) {
        before[guess] = self->scores->statistic[first + guess];
        self->scores->log_likelihood[first + guess] =
            own->across[guess] + (agreement[guess] - own->energies[guess]) / noise;
    }
    lr_templates_normalise(self->scores, subkey, self->points->of[subkey].leakiest);
    for (size_t guess = 0; guess < guesses; guess++) {
        moved = fmax(moved, fabs(self->scores->statistic[first + guess] - before[guess]));
    }
    return moved;
}

/* Each trace's expected model, as the other traces give it. A trace pulls the probabilities towards
 * the guesses that explain it, so its plain expectation would also subtract a part of the other
 * subkeys' signal. To first order that pull is the covariance of the model and the mean over the
 * guesses, times the trace's misfit over the noise. */
static void expect(subtraction *self, size_t subkey, double noise)
{
    channel *own = &self->of[subkey];
    const double *probabilities = self->scores->statistic + subkey * self->scores->guesses;
    size_t likely[LR_MAX_GUESSES], count = 0;
    for (size_t guess = 0; guess < self->scores->guesses; guess++) {
        if (probabilities[guess] > NEGLIGIBLE) {
            likely[count++] = guess;
        }
    }
    double variances = 0;
    for (size_t trace = 0; trace < self->traces; trace++) {
        hypotheses under = hypotheses_of(self, subkey, trace);
        double model = 0, mean = 0, square = 0, product = 0;
        for (size_t i = 0; i < count; i++) {
            unsigned class = under.classes[likely[i]] ^ under.previous;
            double weighted = probabilities[likely[i]] * own->model[class];
            model += weighted;
            mean += probabilities[likely[i]] * own->means[class];
            square += weighted * own->model[class];
            product += weighted * own->means[class];
        }
        double variance = fmax(square - model * model, 0);
        double pull = (product - model * mean) * (self->residuals[trace] - mean) / noise;
        /* The first order fails on an outlier, so the pull is kept to one standard deviation. */
        own->expected[trace] = (float)(model - copysign(fmin(fabs(pull), sqrt(variance)), pull));
        variances += variance;
    }
    own->uncertainty = variances / (double)self->traces;
}

/* The subkeys go one after another. All at once, each would claim the same leakage. */
static lr_status refine(subtraction *self, lr_error *error)
{
    size_t subkeys = self->scores->subkeys;
    for (size_t subkey = 0; subkey < subkeys; subkey++) {
        split_likelihoods(self, subkey);
    }
    for (int round = 0; round < MOST_ROUNDS; round++) {
        double moved = 0;
        for (size_t subkey = 0; subkey < subkeys; subkey++) {
            LR_TRY(lr_poll(self->job->resources, error));
            double variance = clip_residuals(self, subkey, find_residuals(self, subkey));
            double noise = noise_left(self, subkey, variance);
            if (self->of[subkey].share > 0) {
                moved = fmax(moved, rescore(self, subkey, noise));
            }
            expect(self, subkey, noise);
        }
        if (round > 0 && moved < SETTLED) { /* in round 0, only the last had all the others */
            break;
        }
    }
    lr_peaks_restore_ties(self->scores, 1e-7);
    return LR_OK;
}

static lr_status subtract(subtraction *self, lr_error *error)
{
    size_t subkeys = self->scores->subkeys;
    for (size_t subkey = 0; subkey < subkeys; subkey++) {
        find_filter(self, subkey);
        add_projections(self, subkey);
    }
    LR_TRY(add_labels(self, error));
    bool coupled = false;
    for (size_t subkey = 0; subkey < subkeys; subkey++) {
        fit_couplings(self, subkey);
        coupled |= self->of[subkey].share > 0;
    }
    if (!coupled) {
        return LR_OK;
    }
    lr_selection kept = self->job->selection;
    self->traces = lr_min(lr_range_length(kept.rows), MOST_TRACES);
    kept.rows.end = kept.rows.begin + self->traces;
    LR_TRY(lr_blocks_stream(self->points, self->job->target, kept, keep_attacked, self,
                            self->job->resources, error));
    return refine(self, error);
}

lr_status lr_interference_subtract(const lr_scoring_job *job, lr_profile *profile,
                                   const lr_points *points, const lr_point_moments *moments,
                                   const lr_template *templates, lr_scores *scores, lr_error *error)
{
    if (scores->subkeys == 1) {
        return LR_OK;
    }
    subtraction *self = calloc(1, sizeof *self + scores->subkeys * sizeof *self->of);
    if (!self) {
        return LR_OUT_OF_MEMORY(error);
    }
    self->job = job;
    self->profile = profile;
    self->points = points;
    self->moments = moments;
    self->templates = templates;
    self->scores = scores;
    lr_status status = subtract(self, error);
    free(self);
    return status;
}
