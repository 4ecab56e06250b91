#include "attacks/template/points.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/sizes.h"

#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_PEAKS = LR_MAX_POI / 2 };
_Static_assert(+LR_LONGEST_CELL <= LR_LONGEST_COLUMN, "a cell is one column of a stream");

/* In nats. A sample is significant if its evidence exceeds the log of the number of samples by this
 * much: Bonferroni's bound at a level of e^-3, or 5%. */
#define SIGNIFICANT 3.0

/* One subkey's leakiest cells at one scale, best first. */
typedef struct {
    size_t cells[MOST_PEAKS];
    double evidence[MOST_PEAKS];
} peaks;

typedef struct {
    const lr_profile *profile;
    size_t scales, most_peaks;
    pthread_mutex_t lock; /* of the peaks */
    peaks found[LR_SUBKEYS_AT_ONCE][LR_SCALES];
} search;

double lr_chi_square_evidence(double chi_square, double freedom)
{
    return freedom > 0 && chi_square > freedom
               ? (chi_square - freedom - freedom * log(chi_square / freedom)) / 2
               : 0;
}

/* The variance between groups, each weighted by its size. It raises `best` to its evidence. */
static void weigh_groups(const lr_panel *sums, const double *counts, size_t groups,
                         const lr_panel *inverse_variances, lr_panel *best)
{
    lr_panel between = {0};
    double freedom = -1;
    for (size_t group = 0; group < groups; group++) {
        if (counts[group] > 0) {
            double inverse = 1 / counts[group];
            for (size_t i = 0; i < LR_PANEL; i++) {
                between.lane[i] += sums[group].lane[i] * inverse * sums[group].lane[i];
            }
            freedom++;
        }
    }
    for (size_t i = 0; i < LR_PANEL; i++) {
        double chi_square = between.lane[i] * inverse_variances->lane[i];
        best->lane[i] = fmax(best->lane[i], lr_chi_square_evidence(chi_square, freedom));
    }
}

/* The best of the model, the bits, the model's levels and the classes. `slopes` gets the model's
 * z-scores. */
static lr_panel evidence_of_subkey(const lr_profile *profile, const lr_cell_panel *panel,
                                   size_t subkey, lr_panel *slopes)
{
    const lr_labelling *labelling = &profile->of[subkey];
    const lr_design *design = &labelling->design;
    const lr_classes *classes = &profile->classes;
    const lr_panel *sums = panel->clean[subkey];
    lr_panel scores[LR_FUNCTION_STRIDE], best;
    panel->kernels->multiply_panels(sums, LR_CLASSES, labelling->functions_by_class[0],
                                    LR_FUNCTION_STRIDE, design->function_count, scores);
    double worst = labelling->inflations[0];
    for (size_t i = 0; i < LR_PANEL; i++) {
        double scale = sqrt(panel->inverse_variances.lane[i]);
        double slope = slopes->lane[i] = scores[0].lane[i] * scale / sqrt(labelling->inflations[0]);
        double explained = slope * slope;
        for (size_t function = 1; function < design->function_count; function++) {
            double score = scores[function].lane[i] * scale;
            explained += score * score / labelling->inflations[function];
        }
        best.lane[i] = fmax(lr_chi_square_evidence(slope * slope, 1),
                            lr_chi_square_evidence(explained, (double)design->function_count));
    }
    for (size_t function = 1; function < design->function_count; function++) {
        worst = fmax(worst, labelling->inflations[function]);
    }
    lr_panel level_sums[LR_CLASSES];
    double level_counts[LR_CLASSES] = {0};
    memset(level_sums, 0, classes->levels * sizeof *level_sums);
    for (size_t class = 0; class < classes->count; class ++) {
        for (size_t i = 0; i < LR_PANEL; i++) {
            level_sums[classes->level[class]].lane[i] += sums[class].lane[i];
        }
        level_counts[classes->level[class]] += design->counts[class] * worst;
    }
    weigh_groups(level_sums, level_counts, classes->levels, &panel->inverse_variances, &best);
    /* Classes that the text decides differ wherever anything leaks, even under a wrong key. */
    if (!labelling->by_text) {
        weigh_groups(sums, design->counts, classes->count, &panel->inverse_variances, &best);
    }
    return best;
}

/* Half the points are kept for neighbours. */
static size_t most_peaks(size_t points)
{
    return lr_divide_up(points, 2);
}

/* Of equals the earlier cell wins, so that the order of the offers does not matter. */
static bool beats(const peaks *self, size_t at, size_t cell, double evidence)
{
    return evidence > self->evidence[at] ||
           (evidence == self->evidence[at] && cell < self->cells[at]);
}

static void offer(peaks *self, size_t most, size_t cell, double evidence)
{
    size_t at = most - 1;
    if (beats(self, at, cell, evidence)) {
        for (; at > 0 && beats(self, at - 1, cell, evidence); at--) {
            self->evidence[at] = self->evidence[at - 1];
            self->cells[at] = self->cells[at - 1];
        }
        self->evidence[at] = evidence;
        self->cells[at] = cell;
    }
}

static void weigh_cells(void *shared, const lr_cell_panel *panel)
{
    search *self = shared;
    if (panel->scale >= self->scales) {
        return;
    }
    size_t subkeys = self->profile->subkeys;
    lr_panel evidence[LR_SUBKEYS_AT_ONCE], slopes[LR_SUBKEYS_AT_ONCE];
    for (size_t subkey = 0; subkey < subkeys; subkey++) {
        evidence[subkey] = evidence_of_subkey(self->profile, panel, subkey, &slopes[subkey]);
    }
    pthread_mutex_lock(&self->lock);
    for (size_t i = 0; i < panel->count; i++) {
        double sum = 0, squares = 0, others = fmax((double)subkeys - 1, 1);
        for (size_t subkey = 0; subkey < subkeys; subkey++) {
            sum += slopes[subkey].lane[i];
            squares += slopes[subkey].lane[i] * slopes[subkey].lane[i];
        }
        /* If the subkeys leak at the same sample, their slopes agree, which is evidence for each of
         * them. Only the cross terms count, so that one subkey's own leakage does not make it a
         * point for the others. */
        double together = lr_chi_square_evidence((sum * sum - squares) / others, 1);
        for (size_t subkey = 0; subkey < subkeys; subkey++) {
            offer(&self->found[subkey][panel->scale], self->most_peaks, panel->first + i,
                  fmax(evidence[subkey].lane[i], together));
        }
    }
    pthread_mutex_unlock(&self->lock);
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
    for (size_t scale = 0; scale < LR_SCALES; scale++) {
        widest = found[scale].evidence[0] > needed ? scale : widest;
        needed = fmax(needed, share * found[scale].evidence[0]);
    }
    return widest;
}

static int by_cell(const void *a, const void *b)
{
    size_t left = *(const size_t *)a, right = *(const size_t *)b;
    return (left > right) - (left < right);
}

static void append(lr_subkey_points *own, size_t at, choice *chosen, lr_range all)
{
    qsort(chosen->cells, chosen->count, sizeof *chosen->cells, by_cell);
    for (size_t i = 0; i < chosen->count; i++) {
        own->cells[at + i] = chosen->cells[i];
        own->samples[at + i] = all.begin + chosen->cells[i] * chosen->length;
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
           most_sums * lr_scale_length(scale) < lr_min(samples, REACH * lr_scale_length(widest))) {
        scale++;
    }
    size_t begin = found[widest].cells[0] * lr_scale_length(widest);
    size_t centre = begin + lr_min(lr_scale_length(widest), samples - begin) / 2;
    choice sums = {.length = lr_scale_length(scale),
                   .total = lr_divide_up(samples, lr_scale_length(scale))},
           singles = {.length = 1, .total = samples};
    take_around_peaks(&sums, scale ? lr_min(most_sums, sums.total) : 0, &found[scale], needed,
                      centre, NULL);
    take_around_peaks(&singles, points->count - sums.count, &found[0], needed, centre, &sums);
    lr_subkey_points *own = &points->of[subkey];
    own->leakiest = all.begin + singles.cells[0];
    own->singles = singles.count;
    own->scale = scale;
    append(own, 0, &singles, all);
    append(own, singles.count, &sums, all);
    own->leaks = sums.count > 0 || found[0].evidence[0] > needed;
    own->leaks_clearly = sums.count > 0 || found[0].evidence[0] > needed + LR_FOUND_BITS * M_LN2;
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

static lr_status unite(lr_points *points, size_t subkeys, size_t end, lr_error *error)
{
    point *all = lr_allocate(subkeys * points->count, sizeof *all);
    if (!all) {
        return LR_OUT_OF_MEMORY(error);
    }
    size_t sums = 0;
    points->span = (lr_range){SIZE_MAX, 0};
    for (lr_subkey_points *own = points->of; own < points->of + subkeys; own++) {
        for (size_t i = 0; i < points->count; i++) {
            size_t sample = own->samples[i];
            points->span.begin = lr_min(points->span.begin, sample);
            points->span.end = lr_max(points->span.end, sample + 1);
            if (i >= own->singles) {
                size_t length = lr_min(lr_scale_length(own->scale), end - sample);
                all[sums++] = (point){sample, length, &own->places[i]};
            }
        }
    }
    qsort(all, sums, sizeof *all, by_length_and_sample);
    for (size_t i = 0; i < sums; i++) {
        if (i == 0 || by_length_and_sample(&all[i], &all[i - 1]) != 0) {
            points->columns[points->width] = all[i].sample;
            points->lengths[points->width++] = all[i].length;
        }
        *all[i].place = points->width - 1;
    }
    free(all);
    return LR_OK;
}

lr_status lr_points_choose(const lr_profile *profile, lr_class_sums *sums, lr_points *points,
                           lr_error *error)
{
    lr_range all = profile->selection.samples;
    search *self = calloc(1, sizeof *self);
    if (!self) {
        return LR_OUT_OF_MEMORY(error);
    }
    self->profile = profile;
    self->scales = points->count < lr_range_length(all) ? LR_SCALES : 1; /* else all are points */
    self->most_peaks = most_peaks(points->count);
    pthread_mutex_init(&self->lock, NULL);
    lr_status status = lr_class_sums_visit(sums, NULL, weigh_cells, self, error);
    pthread_mutex_destroy(&self->lock);
    for (size_t subkey = 0; status == LR_OK && subkey < profile->subkeys; subkey++) {
        choose(points, subkey, self->found[subkey], all);
    }
    free(self);
    LR_TRY(status);
    return unite(points, profile->subkeys, all.end, error);
}
