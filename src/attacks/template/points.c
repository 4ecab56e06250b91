#include "attacks/template/points.h"

#include "base/blas.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "base/sizes.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { WIDEST_BLOCK = 2048 };

/* In nats. A sample is significant if its evidence exceeds the log of the number of samples by this
 * much: Bonferroni's bound at a level of e^-3, or 5%. */
#define SIGNIFICANT 3.0

typedef struct {
    lr_profile *profile;
    size_t width;
    double *sums; /* (subkeys, LR_CLASSES, width) */
    size_t columns[WIDEST_BLOCK];
    double origin[WIDEST_BLOCK], squares[WIDEST_BLOCK];
    double evidence[WIDEST_BLOCK][LR_MAX_SUBKEYS];
} block;

static lr_status add_batch(void *shared, const lr_stream_batch *batch, size_t index,
                           lr_error *error)
{
    (void)error;
    block *self = shared;
    if (index < self->profile->subkeys) {
        lr_profile_add(batch, index, self->sums + index * LR_CLASSES * self->width);
        return LR_OK;
    }
    for (size_t row = 0; row < batch->rows; row++) {
        const double *values = batch->values + row * self->width;
        for (size_t i = 0; i < self->width; i++) {
            self->squares[i] += values[i] * values[i];
        }
    }
    return LR_OK;
}

/* Puts SNRs with different degrees of freedom on one scale: chance gives such a chi-square with a
 * probability below exp(-evidence). */
static double evidence_of(double chi_square, double freedom)
{
    return freedom > 0 && chi_square > freedom
               ? (chi_square - freedom - freedom * log(chi_square / freedom)) / 2
               : 0;
}

/* The variance between groups, each weighted by its size. */
static double evidence_of_groups(const double *sums, const double *counts, size_t groups)
{
    double between = 0, freedom = -1;
    for (size_t i = 0; i < groups; i++) {
        if (counts[i] > 0) {
            between += sums[i] * sums[i] / counts[i];
            freedom++;
        }
    }
    return evidence_of(between, freedom);
}

/* The best of the model, the bits, the model's levels and the classes. The sums are in standard
 * deviations, and `slope` gets the model's z-score. */
static double evidence_of_subkey(const lr_labelling *labelling, const lr_classes *classes,
                                 const double *sums, double *slope)
{
    const lr_design *design = &labelling->design;
    *slope =
        cblas_ddot(LR_CLASSES, design->functions[0], 1, sums, 1) / sqrt(labelling->inflations[0]);
    double worst = labelling->inflations[0];
    double explained = *slope * *slope, best = evidence_of(explained, 1);
    for (size_t i = 1; i < design->function_count; i++) {
        double score = cblas_ddot(LR_CLASSES, design->functions[i], 1, sums, 1);
        explained += score * score / labelling->inflations[i];
        worst = fmax(worst, labelling->inflations[i]);
    }
    best = fmax(best, evidence_of(explained, (double)design->function_count));
    double level_sums[LR_CLASSES] = {0}, level_counts[LR_CLASSES] = {0};
    for (size_t i = 0; i < classes->count; i++) {
        level_sums[classes->level[i]] += sums[i];
        level_counts[classes->level[i]] += design->counts[i] * worst;
    }
    best = fmax(best, evidence_of_groups(level_sums, level_counts, classes->levels));
    /* Classes that the text decides differ wherever anything leaks, even under a wrong key. */
    return labelling->by_text
               ? best
               : fmax(best, evidence_of_groups(sums, design->counts, classes->count));
}

static lr_status weigh_sample(void *shared, size_t sample, unsigned worker, lr_error *error)
{
    (void)worker, (void)error;
    block *self = shared;
    const lr_profile *profile = self->profile;
    double *evidence = self->evidence[sample], slopes = 0, squared_slopes = 0;
    for (size_t subkey = 0; subkey < profile->subkeys; subkey++) {
        const lr_labelling *labelling = &profile->of[subkey];
        double raw[LR_CLASSES], clean[LR_CLASSES], slope;
        double mean =
            lr_profile_fold(labelling, self->sums + subkey * LR_CLASSES * self->width + sample,
                            self->width, raw, clean);
        double variance = self->squares[sample] / labelling->design.traces - mean * mean;
        cblas_dscal(LR_CLASSES, variance > 0 ? 1 / sqrt(variance) : 0, clean, 1);
        evidence[subkey] = evidence_of_subkey(labelling, &profile->classes, clean, &slope);
        slopes += slope;
        squared_slopes += slope * slope;
    }
    /* If the subkeys leak at the same sample, their slopes agree, which is evidence for each of
     * them. Only the cross terms count, so that one subkey's own leakage does not make it a point
     * for the others. */
    double others = fmax((double)profile->subkeys - 1, 1);
    double together = evidence_of((slopes * slopes - squared_slopes) / others, 1);
    for (size_t subkey = 0; subkey < profile->subkeys; subkey++) {
        evidence[subkey] = fmax(evidence[subkey], together);
    }
    return LR_OK;
}

/* Half the points are kept for neighbours. */
static size_t most_peaks(const lr_points *points)
{
    return lr_divide_up(points->count, 2);
}

static void offer(lr_points *points, size_t subkey, size_t sample, double evidence)
{
    size_t *samples = points->of[subkey].samples, last = most_peaks(points) - 1, at = last;
    double *best = points->of[subkey].evidence;
    if (evidence > best[last]) {
        for (; at > 0 && evidence > best[at - 1]; at--) {
            best[at] = best[at - 1];
            samples[at] = samples[at - 1];
        }
        best[at] = evidence;
        samples[at] = sample;
    }
}

static lr_status find_peaks(block *self, size_t widest, const lr_resources *resources,
                            lr_points *points, lr_error *error)
{
    lr_range samples = self->profile->selection.samples;
    size_t subkeys = self->profile->subkeys;
    for (size_t first = samples.begin; first < samples.end; first += widest) {
        self->width = lr_min(widest, samples.end - first);
        memset(self->sums, 0, subkeys * LR_CLASSES * self->width * sizeof(double));
        for (size_t i = 0; i < self->width; i++) {
            self->columns[i] = first + i;
            self->squares[i] = 0;
        }
        lr_stream stream = {.columns = self->columns,
                            .width = self->width,
                            .origin = self->origin,
                            .task = add_batch,
                            .task_count = subkeys + 1,
                            .shared = self};
        LR_TRY(lr_profile_stream(self->profile, stream, resources, error));
        LR_TRY(lr_parallel(resources, self->width, weigh_sample, self, error));
        for (size_t i = 0; i < self->width * subkeys; i++) {
            offer(points, i % subkeys, first + i / subkeys,
                  self->evidence[i / subkeys][i % subkeys]);
        }
        lr_report_progress(resources, 0.6 * (double)(first + self->width - samples.begin) /
                                          (double)lr_range_length(samples));
    }
    return LR_OK;
}

static bool holds(const size_t *samples, size_t count, size_t sample)
{
    while (count > 0 && samples[count - 1] != sample) {
        count--;
    }
    return count > 0;
}

/* Insignificant peaks would be learnt as if they were leakage. Their places go to the neighbours of
 * significant ones, which help to cancel correlated noise. */
static void add_neighbours(lr_points *points, size_t subkey, lr_range all)
{
    size_t *samples = points->of[subkey].samples, peaks = 0;
    const double *evidence = points->of[subkey].evidence;
    double needed = log((double)lr_range_length(all)) + SIGNIFICANT;
    while (peaks < most_peaks(points) && evidence[peaks] > needed) {
        peaks++;
    }
    points->of[subkey].leaks = peaks > 0;
    samples[0] = evidence[0] > 0 ? samples[0] : all.begin;
    peaks = lr_max(peaks, 1);
    for (size_t count = peaks, distance = 1; count < points->count; distance++) {
        for (size_t i = 0; i < 2 * peaks && count < points->count; i++) {
            /* Below 0 this wraps around, and is out of range too. */
            size_t sample = i % 2 ? samples[i / 2] + distance : samples[i / 2] - distance;
            if (sample >= all.begin && sample < all.end && !holds(samples, count, sample)) {
                samples[count++] = sample;
            }
        }
    }
}

static int earliest_first(const void *a, const void *b)
{
    size_t left = *(const size_t *)a, right = *(const size_t *)b;
    return (left > right) - (left < right);
}

static void unite(lr_points *points, size_t subkeys)
{
    size_t *columns = points->columns, count = points->count;
    for (size_t subkey = 0; subkey < subkeys; subkey++) {
        memcpy(columns + subkey * count, points->of[subkey].samples, count * sizeof *columns);
    }
    qsort(columns, subkeys * count, sizeof *columns, earliest_first);
    for (size_t i = 0; i < subkeys * count; i++) {
        if (i == 0 || columns[i] != columns[points->width - 1]) {
            columns[points->width++] = columns[i];
        }
    }
    for (size_t subkey = 0; subkey < subkeys; subkey++) {
        for (size_t i = 0; i < count; i++) {
            const size_t *found = bsearch(&points->of[subkey].samples[i], columns, points->width,
                                          sizeof *columns, earliest_first);
            points->of[subkey].places[i] = (size_t)(found - columns);
        }
    }
}

lr_status lr_points_choose(lr_profile *profile, const lr_resources *resources, lr_points *points,
                           lr_error *error)
{
    size_t sample_bytes = profile->subkeys * LR_CLASSES * sizeof(double);
    size_t widest = lr_min(lr_max(lr_memory_limit(resources) / 2 / sample_bytes, 1),
                           lr_min(WIDEST_BLOCK, lr_range_length(profile->selection.samples)));
    block *self = malloc(sizeof *self);
    double *sums = lr_allocate(widest, sample_bytes);
    lr_status status = self && sums ? LR_OK : LR_OUT_OF_MEMORY(error);
    if (status == LR_OK) {
        self->profile = profile;
        self->sums = sums;
        status = find_peaks(self, widest, resources, points, error);
    }
    free(sums);
    free(self);
    LR_TRY(status);
    for (size_t subkey = 0; subkey < profile->subkeys; subkey++) {
        add_neighbours(points, subkey, profile->selection.samples);
    }
    unite(points, profile->subkeys);
    return LR_OK;
}
