#include "attacks/template/match.h"

#include "attacks/peaks.h"
#include "attacks/template/blocks.h"
#include "base/blas.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "base/sizes.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { ROWS = LR_MAX_INPUTS, OFFSET_SCALES = 24, ENOUGH_FOR_A_SPREAD = 30 };

/* In the profile's standard deviations. A mean beyond the first, or a spread that differs by the
 * second as a factor, is reported as a mismatch with the profile. */
#define MISMATCH_OFFSET 3.0
#define MISMATCH_SPREAD 2.0

/* The attacked traces may have been recorded with another polarity, gain, or both. */
enum { GAINS = 4 };

/* Traces with the same label, whose sum is a row of the tally. */
typedef struct {
    lr_label label;
    uint32_t traces;
} group;

/* One subkey. Traces are standardised, and taken from the stream's origin. */
typedef struct {
    double *weights;   /* (LR_CLASSES, points): a trace's product with each whitened mean */
    double *rows;      /* (ROWS, points) */
    double *agreement; /* for each guess, the sum of those products */
    uint32_t (*counts)[LR_CLASSES]; /* for each guess */
    group groups[ROWS];
    uint16_t group_count, latest[LR_MAX_TABLE_SIDE]; /* each input's last group, from 1 */
    double origin[LR_MAX_POI], sums[LR_MAX_POI], squares[LR_MAX_POI];
    bool mismatched;
    double fits[GAINS]; /* the log-likelihood under each gain, over all guesses */
} tally;

typedef struct {
    const lr_scoring_job *job;
    const lr_classes *classes;
    const lr_points *points;
    const lr_template *templates;
    lr_scores *scores;
    tally *tallies;
    double spread; /* of the traces, in the profile's */
    double gains[GAINS];
} matching;

/* Empties the groups into the guesses' sums. */
static void add_groups(const matching *self, size_t subkey)
{
    enum { AT_ONCE = 32 };
    tally *own = &self->tallies[subkey];
    int points = (int)self->points->count;
    const group *groups = own->groups;
    size_t count = own->group_count;
    double products[AT_ONCE][LR_CLASSES];
    for (size_t row = 0; row < count; row++) {
        if (row % AT_ONCE == 0) {
            cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasTrans, (int)lr_min(AT_ONCE, count - row),
                        (int)self->classes->count, points, 1, own->rows + row * (size_t)points,
                        points, own->weights, points, 0, products[0], LR_CLASSES);
        }
        lr_label_parts parts = lr_label_split(self->job->target->structure, groups[row].label);
        const lr_value *classes = lr_classes_of(self->classes, subkey, parts.input);
        for (size_t guess = 0; guess < self->scores->guesses; guess++) {
            unsigned class = classes[guess] ^ parts.previous;
            own->agreement[guess] += products[row % AT_ONCE][class];
            own->counts[guess][class] += groups[row].traces;
        }
    }
    memset(own->rows, 0, count * (size_t)points * sizeof *own->rows);
    memset(own->latest, 0, self->job->target->inputs * sizeof *own->latest);
    own->group_count = 0;
}

/* Counts a trace in its label's group, and returns that group's row. */
static double *join_group(const matching *self, size_t subkey, lr_label label)
{
    tally *own = &self->tallies[subkey];
    uint16_t *number = &own->latest[lr_label_split(self->job->target->structure, label).input];
    if (*number == 0 || own->groups[*number - 1].label != label) {
        if (own->group_count == ROWS) {
            add_groups(self, subkey);
        }
        own->groups[own->group_count++] = (group){label, 0};
        *number = own->group_count;
    }
    own->groups[*number - 1].traces++;
    return own->rows + (size_t)(*number - 1) * self->points->count;
}

static void add_block(void *shared, const lr_block *block)
{
    const matching *self = shared;
    tally *own = &self->tallies[block->subkey];
    const double *scales = self->templates[block->subkey].scales;
    size_t points = self->points->count;
    memcpy(own->origin, block->origin, points * sizeof *own->origin);
    for (size_t row = 0; row < block->rows; row++) {
        double *sum = join_group(self, block->subkey, block->labels[row]);
        for (size_t i = 0; i < points; i++) {
            double value = lr_template_clip(block->values[row * block->stride + i] * scales[i]);
            sum[i] += value;
            own->sums[i] += value;
            own->squares[i] += value * value;
        }
    }
}

/* The log-likelihood of the mean residual, whose squared length is `distance`. The traces may all
 * be shifted by an offset with k times the noise's covariance: k is 0 with probability 1/2, and
 * else any of 0.001, 0.01 and so on. Without the 0, a single trace would tell nothing. */
static double weigh_offset(double distance, double traces, double axes)
{
    double total = -traces * distance / 2, scale = 1e-3;
    for (int i = 0; i < OFFSET_SCALES; i++) {
        double widening = 1 + traces * scale;
        total = lr_log_sum_exp(total, -(traces * distance / widening + axes * log(widening)) / 2 -
                                          log(OFFSET_SCALES));
        scale *= 10;
    }
    return total;
}

/* Slow drift is no sample of the noise: it lies along a few axes, and often along the model's
 * waveform. So with probability 1/2, the part `along` that has a k of its own. Each
 * weigh_offset() is twice a likelihood, so their product is halved. */
static double weigh_offsets(double distance, double along, double traces, double axes)
{
    double apart = weigh_offset(along * along, traces, 1) +
                   weigh_offset(fmax(distance - along * along, 0), traces, fmax(axes - 1, 0));
    return lr_log_sum_exp(weigh_offset(distance, traces, axes), apart - log(2));
}

/* Returns the sum of a subkey's variances, and adds how many of its points vary in the profile. */
static double sum_variances(const matching *self, size_t subkey, double *varying)
{
    const tally *own = &self->tallies[subkey];
    double traces = (double)self->job->points[0], sum = 0;
    for (size_t i = 0; i < self->points->count; i++) {
        double mean = own->sums[i] / traces;
        sum += own->squares[i] / traces - mean * mean;
        *varying += self->templates[subkey].scales[i] > 0;
    }
    return sum;
}

/* Gives the traces' mean from the stream's origin and from the profile's centre, both whitened, and
 * returns how many samples vary in the profile. */
static double locate(const matching *self, size_t subkey, double *from_origin, double *from_centre)
{
    const lr_template *template = &self->templates[subkey];
    tally *own = &self->tallies[subkey];
    double traces = (double)self->job->points[0], means[LR_MAX_POI], offsets[LR_MAX_POI];
    double varying = 0, shift = 0, spread = sum_variances(self, subkey, &varying);
    int points = (int)self->points->count;
    for (size_t i = 0; i < self->points->count; i++) {
        means[i] = own->sums[i] / traces;
        offsets[i] = means[i] +
                     lr_template_clip((own->origin[i] - template->centre[i]) * template->scales[i]);
        shift += offsets[i] * offsets[i];
    }
    double most = MISMATCH_SPREAD * MISMATCH_SPREAD;
    own->mismatched =
        shift > MISMATCH_OFFSET * MISMATCH_OFFSET * varying ||
        (traces >= ENOUGH_FOR_A_SPREAD && (spread > most * varying || spread < varying / most));
    cblas_dgemv(CblasRowMajor, CblasNoTrans, points, points, 1, template->transform, points, means,
                1, 0, from_origin, 1);
    cblas_dgemv(CblasRowMajor, CblasNoTrans, points, points, 1, template->transform, points,
                offsets, 1, 0, from_centre, 1);
    return varying;
}

void lr_templates_normalise(lr_scores *scores, size_t subkey, size_t sample)
{
    size_t first = subkey * scores->guesses, end = first + scores->guesses;
    double best = -INFINITY, total = 0;
    for (size_t at = first; at < end; at++) {
        best = fmax(best, scores->log_likelihood[at]);
    }
    for (size_t at = first; at < end; at++) {
        scores->log_likelihood[at] -= best;
        total += exp(scores->log_likelihood[at]);
    }
    for (size_t at = first; at < end; at++) {
        scores->statistic[at] = exp(scores->log_likelihood[at]) / total;
        scores->sample[at] = sample;
    }
}

/* With x a trace and m its class's mean, the residuals x - m split into their own mean, which an
 * offset may explain, and their deviations from it. Terms without m are left out. */
static lr_status conclude(void *shared, size_t subkey, unsigned worker, lr_error *error)
{
    (void)worker, (void)error;
    const matching *self = shared;
    tally *own = &self->tallies[subkey];
    const double *means = self->templates[subkey].means;
    size_t count = self->points->count, classes = self->classes->count;
    int points = (int)count;
    double from_origin[LR_MAX_POI], from_centre[LR_MAX_POI], energies[LR_CLASSES];
    double traces = (double)self->job->points[0];
    add_groups(self, subkey);
    double varying = locate(self, subkey, from_origin, from_centre);
    for (size_t class = 0; class < classes; class ++) {
        energies[class] = cblas_ddot(points, means + class * count, 1, means + class * count, 1);
    }
    for (size_t guess = 0; guess < self->scores->guesses; guess++) {
        double shares[LR_CLASSES], mean[LR_MAX_POI], distance = 0, along = 0;
        for (size_t class = 0; class < classes; class ++) {
            shares[class] = own->counts[guess][class] / traces;
        }
        cblas_dgemv(CblasRowMajor, CblasTrans, (int)classes, points, 1, means, points, shares, 1, 0,
                    mean, 1);
        double energy = cblas_ddot((int)classes, shares, 1, energies, 1), match = 0;
        for (size_t i = 0; i < count; i++) {
            energy -= mean[i] * mean[i];
            match -= mean[i] * from_origin[i];
            distance += (from_centre[i] - mean[i]) * (from_centre[i] - mean[i]);
            along += (from_centre[i] - mean[i]) * self->templates[subkey].waveform[i];
        }
        match = own->agreement[guess] + traces * match;
        energy *= traces / 2;
        self->scores->log_likelihood[subkey * self->scores->guesses + guess] =
            match - energy + weigh_offsets(distance, along, traces, varying);
        for (size_t i = 0; i < GAINS; i++) {
            double gain = self->gains[i];
            double fit = gain * (match - gain * energy) / (self->spread * self->spread) -
                         log((double)self->scores->guesses);
            own->fits[i] = guess ? lr_log_sum_exp(own->fits[i], fit) : fit;
        }
    }
    lr_templates_normalise(self->scores, subkey, self->points->of[subkey].leakiest);
    return LR_OK;
}

/* A gain multiplies the noise too, so the spread tells its size. One near 1 costs little. */
static void list_gains(matching *self)
{
    double variances = 0, varying = 0;
    for (size_t subkey = 0; subkey < self->scores->subkeys; subkey++) {
        variances += sum_variances(self, subkey, &varying);
    }
    self->spread = variances > 0 && varying > 0 ? sqrt(variances / varying) : 1;
    double size = fabs(log(self->spread)) > log(MISMATCH_SPREAD) / 2 ? self->spread : 1;
    memcpy(self->gains, (double[GAINS]){1, -1, size, -size}, sizeof self->gains);
}

/* Drift widens the spread too. So another gain must fit the signal clearly better than the
 * profile's own does, and than no signal, whose fit is 0. */
static double likeliest_gain(const matching *self)
{
    double gain = 1, needed = 0;
    for (size_t i = 0; i < GAINS; i++) {
        double fit = 0;
        for (size_t subkey = 0; subkey < self->scores->subkeys; subkey++) {
            fit += self->tallies[subkey].fits[i];
        }
        if (i == 0) {
            needed = fmax(fit, 0) + LR_FOUND_BITS * M_LN2;
        } else if (fit > needed) {
            needed = fit;
            gain = self->gains[i];
        }
    }
    return gain;
}

/* In doubles, for one subkey. */
static size_t tables_size(const matching *self)
{
    return (LR_CLASSES + ROWS) * self->points->count +
           self->scores->guesses * (1 + LR_CLASSES * sizeof(uint32_t) / sizeof(double));
}

static lr_status match(matching *self, double *tables, lr_error *error)
{
    size_t subkeys = self->scores->subkeys, count = self->points->count;
    int points = (int)count;
    for (size_t subkey = 0; subkey < subkeys; subkey++) {
        tally *own = &self->tallies[subkey];
        own->weights = tables + subkey * tables_size(self);
        own->rows = own->weights + LR_CLASSES * count;
        own->agreement = own->rows + ROWS * count;
        own->counts = (void *)(own->agreement + self->scores->guesses);
        cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, LR_CLASSES, points, points, 1,
                    self->templates[subkey].means, points, self->templates[subkey].transform,
                    points, 0, own->weights, points);
    }
    const lr_scoring_job *job = self->job;
    LR_TRY(lr_blocks_stream(self->points, job->target, job->selection, add_block, self,
                            job->resources, error));
    list_gains(self);
    LR_TRY(lr_parallel(self->job->resources, subkeys, conclude, self, error));
    self->scores->profile.mismatched = false;
    for (size_t subkey = 0; subkey < subkeys; subkey++) {
        self->scores->profile.mismatched |= self->tallies[subkey].mismatched;
    }
    lr_peaks_restore_ties(self->scores, 1e-7);
    return LR_OK;
}

lr_status lr_templates_match(const lr_scoring_job *job, const lr_classes *classes,
                             const lr_points *points, const lr_template *templates,
                             lr_scores *scores, double *gain, lr_error *error)
{
    matching self = {job,    classes,
                     points, templates,
                     scores, .tallies = lr_allocate_zeroed(scores->subkeys, sizeof(tally))};
    double *tables = lr_allocate_zeroed(scores->subkeys * tables_size(&self), sizeof(double));
    lr_status status =
        self.tallies && tables ? match(&self, tables, error) : LR_OUT_OF_MEMORY(error);
    *gain = status == LR_OK ? likeliest_gain(&self) : 1;
    free(self.tallies);
    free(tables);
    return status;
}
