#include "attacks/template/points.h"

#include "base/blas.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "base/sizes.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The trace is cut into cells at each scale: of 1 sample, of 4, of 16 and so on. */
enum { SCALES = 5, WIDEST_BLOCK = 2048, MOST_PEAKS = LR_MAX_POI / 2 };
_Static_assert(1 << 2 * (SCALES - 1) <= LR_LONGEST_COLUMN, "a cell is one column of a stream");

/* In nats. A sample is significant if its evidence exceeds the log of the number of samples by this
 * much: Bonferroni's bound at a level of e^-3, or 5%. */
#define SIGNIFICANT 3.0

/* One subkey's leakiest cells at one scale, best first. */
typedef struct {
    size_t cells[MOST_PEAKS];
    double evidence[MOST_PEAKS];
} peaks;

typedef struct {
    lr_profile *profile;
    peaks found[LR_SUBKEYS_AT_ONCE][SCALES];
    size_t width;
    double *sums; /* (subkeys, LR_CLASSES, width) */
    size_t columns[WIDEST_BLOCK], lengths[WIDEST_BLOCK], scales[WIDEST_BLOCK];
    double origin[WIDEST_BLOCK], squares[WIDEST_BLOCK];
    double evidence[WIDEST_BLOCK][LR_SUBKEYS_AT_ONCE];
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

double lr_chi_square_evidence(double chi_square, double freedom)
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
    return lr_chi_square_evidence(between, freedom);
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
    double explained = *slope * *slope, best = lr_chi_square_evidence(explained, 1);
    for (size_t i = 1; i < design->function_count; i++) {
        double score = cblas_ddot(LR_CLASSES, design->functions[i], 1, sums, 1);
        explained += score * score / labelling->inflations[i];
        worst = fmax(worst, labelling->inflations[i]);
    }
    best = fmax(best, lr_chi_square_evidence(explained, (double)design->function_count));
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
    double together = lr_chi_square_evidence((slopes * slopes - squared_slopes) / others, 1);
    for (size_t subkey = 0; subkey < profile->subkeys; subkey++) {
        evidence[subkey] = fmax(evidence[subkey], together);
    }
    return LR_OK;
}

static size_t cell_length(size_t scale)
{
    return (size_t)1 << 2 * scale;
}

/* Half the points are kept for neighbours. */
static size_t most_peaks(size_t points)
{
    return lr_divide_up(points, 2);
}

static void offer(peaks *self, size_t most, size_t cell, double evidence)
{
    size_t at = most - 1;
    if (evidence > self->evidence[at]) {
        for (; at > 0 && evidence > self->evidence[at - 1]; at--) {
            self->evidence[at] = self->evidence[at - 1];
            self->cells[at] = self->cells[at - 1];
        }
        self->evidence[at] = evidence;
        self->cells[at] = cell;
    }
}

/* The block gets the cells that start within `starts`, which counts from the first sample in use.
 */
static void list_cells(block *self, lr_range starts, size_t scales)
{
    lr_range all = self->profile->selection.samples;
    self->width = 0;
    for (size_t scale = 0; scale < scales; scale++) {
        size_t length = cell_length(scale);
        for (size_t cell = lr_divide_up(starts.begin, length); cell * length < starts.end; cell++) {
            size_t i = self->width++;
            self->columns[i] = all.begin + cell * length;
            self->lengths[i] = lr_min(length, all.end - self->columns[i]);
            self->scales[i] = scale;
            self->squares[i] = 0;
        }
    }
}

static lr_status find_peaks(block *self, size_t widest, size_t points,
                            const lr_resources *resources, lr_error *error)
{
    lr_range all = self->profile->selection.samples;
    size_t subkeys = self->profile->subkeys, samples = lr_range_length(all);
    size_t scales = points < samples ? SCALES : 1; /* else every sample is a point */
    /* n samples start fewer than 4n/3 + SCALES cells. */
    size_t at_once = (widest - SCALES) * 3 / 4;
    for (size_t first = 0; first < samples; first += at_once) {
        size_t end = lr_min(first + at_once, samples);
        list_cells(self, (lr_range){first, end}, scales);
        memset(self->sums, 0, subkeys * LR_CLASSES * self->width * sizeof(double));
        lr_stream stream = {.columns = self->columns,
                            .lengths = self->lengths,
                            .width = self->width,
                            .origin = self->origin,
                            .task = add_batch,
                            .task_count = subkeys + 1,
                            .shared = self};
        LR_TRY(lr_profile_stream(self->profile, stream, resources, error));
        LR_TRY(lr_parallel(resources, self->width, weigh_sample, self, error));
        for (size_t i = 0; i < self->width; i++) {
            size_t scale = self->scales[i];
            for (size_t subkey = 0; subkey < subkeys; subkey++) {
                offer(&self->found[subkey][scale], most_peaks(points),
                      (self->columns[i] - all.begin) / cell_length(scale),
                      self->evidence[i][subkey]);
            }
        }
        lr_report_progress(resources, 0.6 * (double)end / (double)samples);
    }
    return LR_OK;
}

/* The points that one subkey takes at one scale. */
typedef struct {
    size_t length, total; /* a cell's length, and how many there are */
    size_t count, cells[LR_MAX_POI];
} choice;

static size_t count_within(const choice *self, size_t begin, size_t end)
{
    size_t count = 0;
    for (size_t i = 0; i < self->count; i++) {
        count += self->cells[i] >= begin && self->cells[i] < end;
    }
    return count;
}

/* A sum that is a point keeps one of its samples from being one, or the covariance would be
 * singular. `sums` is given only with single samples. */
static void take(choice *self, size_t cell, const choice *sums)
{
    if (cell >= self->total || count_within(self, cell, cell + 1)) {
        return;
    }
    if (sums && count_within(sums, cell / sums->length, cell / sums->length + 1)) {
        size_t begin = cell - cell % sums->length, end = lr_min(begin + sums->length, self->total);
        if (count_within(self, begin, end) + 1 == end - begin) {
            return;
        }
    }
    self->cells[self->count++] = cell;
}

/* Insignificant peaks would be learnt as if they were leakage. Their places go to the neighbours of
 * significant ones, which help to cancel correlated noise. Without any, the points lie around the
 * sample `centre`. */
static void take_around_peaks(choice *self, size_t wanted, const peaks *found, double needed,
                              size_t centre, const choice *sums)
{
    size_t count = 0, only = centre / self->length;
    while (count < most_peaks(wanted) && found->evidence[count] > needed) {
        count++;
    }
    const size_t *cells = count ? found->cells : &only;
    count = lr_max(count, 1);
    for (size_t distance = 0; self->count < wanted; distance++) {
        for (size_t i = 0; i < 2 * count && self->count < wanted; i++) {
            /* Below 0 this wraps around, and is out of range too. */
            take(self, i % 2 ? cells[i / 2] + distance : cells[i / 2] - distance, sums);
        }
    }
}

/* The scale of the leakage: the largest whose best cell is significant, and has `share` of the
 * evidence of any other's. A leak of d samples in white noise keeps the share d/n in a cell of
 * n > d. */
static size_t leakage_scale(const peaks *found, double needed, double share)
{
    size_t widest = 0;
    for (size_t scale = 0; scale < SCALES; scale++) {
        widest = found[scale].evidence[0] > needed ? scale : widest;
        needed = fmax(needed, share * found[scale].evidence[0]);
    }
    return widest;
}

static void append(lr_points *points, size_t subkey, size_t at, const choice *chosen, lr_range all)
{
    for (size_t i = 0; i < chosen->count; i++) {
        size_t first = all.begin + chosen->cells[i] * chosen->length;
        points->of[subkey].samples[at + i] = first;
        points->of[subkey].lengths[at + i] = lr_min(chosen->length, all.end - first);
    }
}

/* Single samples cover little of a waveform of 16 samples or more, or of the slow noise around it.
 * So up to half the points are then sums, and the single samples keep any sharp edge. The sums are
 * the shortest that cover the trace or REACH times the leakage's scale. Where there is room for
 * fewer than that, they must show more than single samples do: on 80 measured traces of software,
 * they otherwise cost a bit. */
static void choose(lr_points *points, size_t subkey, const peaks *found, lr_range all)
{
    enum { REACH = 16 };
    size_t samples = lr_range_length(all), most_sums = points->count / 2;
    double needed = log((double)samples) + SIGNIFICANT;
    size_t widest = leakage_scale(found, needed, most_sums >= REACH ? 0.5 : 1), scale = 0;
    while (widest >= 2 && scale < widest &&
           most_sums * cell_length(scale) < lr_min(samples, REACH * cell_length(widest))) {
        scale++;
    }
    size_t begin = found[widest].cells[0] * cell_length(widest);
    size_t centre = begin + lr_min(cell_length(widest), samples - begin) / 2;
    choice sums = {.length = cell_length(scale),
                   .total = lr_divide_up(samples, cell_length(scale))},
           singles = {.length = 1, .total = samples};
    take_around_peaks(&sums, scale ? lr_min(most_sums, sums.total) : 0, &found[scale], needed,
                      centre, NULL);
    take_around_peaks(&singles, points->count - sums.count, &found[0], needed, centre, &sums);
    append(points, subkey, 0, &singles, all);
    append(points, subkey, singles.count, &sums, all);
    points->of[subkey].leaks = sums.count > 0 || found[0].evidence[0] > needed;
    points->of[subkey].leaks_clearly =
        sums.count > 0 || found[0].evidence[0] > needed + LR_FOUND_BITS * M_LN2;
}

typedef struct {
    size_t sample, length, *place;
} point;

/* The stream is quickest on adjacent columns of one length. */
static int by_length_and_sample(const void *a, const void *b)
{
    const point *left = a, *right = b;
    int order = (left->length > right->length) - (left->length < right->length);
    return order ? order : (left->sample > right->sample) - (left->sample < right->sample);
}

static lr_status unite(lr_points *points, size_t subkeys, lr_error *error)
{
    size_t count = points->count;
    point *all = lr_allocate(subkeys * count, sizeof *all);
    if (!all) {
        return LR_OUT_OF_MEMORY(error);
    }
    for (size_t subkey = 0; subkey < subkeys; subkey++) {
        for (size_t i = 0; i < count; i++) {
            all[subkey * count + i] =
                (point){points->of[subkey].samples[i], points->of[subkey].lengths[i],
                        &points->of[subkey].places[i]};
        }
    }
    qsort(all, subkeys * count, sizeof *all, by_length_and_sample);
    for (size_t i = 0; i < subkeys * count; i++) {
        if (i == 0 || by_length_and_sample(&all[i], &all[i - 1]) != 0) {
            points->columns[points->width] = all[i].sample;
            points->lengths[points->width++] = all[i].length;
        }
        *all[i].place = points->width - 1;
    }
    free(all);
    return LR_OK;
}

lr_status lr_points_choose(lr_profile *profile, const lr_resources *resources, lr_points *points,
                           lr_error *error)
{
    lr_range all = profile->selection.samples;
    size_t cell_bytes = profile->subkeys * LR_CLASSES * sizeof(double);
    size_t widest = lr_min(lr_memory_limit(resources) / 2 / cell_bytes, 2 * lr_range_length(all));
    widest = lr_min(lr_max(widest, (size_t)2 * SCALES), WIDEST_BLOCK);
    block *self = calloc(1, sizeof *self);
    double *sums = lr_allocate(widest, cell_bytes);
    lr_status status = self && sums ? LR_OK : LR_OUT_OF_MEMORY(error);
    if (status == LR_OK) {
        self->profile = profile;
        self->sums = sums;
        status = find_peaks(self, widest, points->count, resources, error);
    }
    for (size_t subkey = 0; status == LR_OK && subkey < profile->subkeys; subkey++) {
        choose(points, subkey, self->found[subkey], all);
    }
    free(sums);
    free(self);
    LR_TRY(status);
    return unite(points, profile->subkeys, error);
}
