/* The stage for faults that are too common or too mild to be outliers, and still inflate a sample's
 * variance. It finds the dense core of each such sample's values, and pulls those that stray from
 * it back to its centre. No text, key or group plays a part, so a leak that then shows is in the
 * traces. */
#include "base/chunks.h"
#include "base/error.h"
#include "base/findings.h"
#include "base/matrix.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "base/random.h"
#include "base/sizes.h"
#include "base/sort.h"
#include "base/team.h"
#include "stages/stage.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { KEEP, REPLACE, SETTINGS };

enum {
    PILOT_ROWS = 255,
    FEWEST_NARROWED = 64, /* among fewer values, chance alone makes a dense spot */
};

/* These are in widths of the densest half of the values, which is 1.35 deviations of normal noise.
 * The core reaches 2.7 deviations, and Tukey's biweight the 4.7 at which it is 95% efficient. */
static const double CORE_REACH = 2, BIWEIGHT_REACH = 3.5;

/* In the same widths, from `count` values. Normal noise passes it at under one sample in 10^7. */
static double inflated_deviation(size_t count)
{
    return 1 + 128 / (double)count;
}

typedef struct {
    double centre, width; /* a width of 0 leaves the sample as it is */
} core;

typedef struct {
    lr_source source; /* in float64 */
    const lr_view *inner;
    lr_screen screen;
    /* For each sample in use. */
    const float *widths;
    const double *variances;
    core *cores;
} strays;

/* The first test. The screen's width is of few rows, and may even be of a faulty spell and so too
 * wide. Normal noise has a deviation of 0.74 widths, and fails at a few samples in 100,000. */
static bool is_suspect(const strays *self, size_t i)
{
    static const double LEAST = 0.44, GREATEST = 1.7;
    double step = lr_type_is_integer(self->inner->set.traces->type);
    double width = self->widths[i], variance = self->variances[i];
    return variance > GREATEST * GREATEST * (width + step) * (width + step) ||
           variance < LEAST * LEAST * width * width;
}

/* The converter's step, or next to nothing. 0 if all are equal. */
static double least_gap(const double *sorted, size_t count)
{
    double least = INFINITY;
    for (size_t i = 1; i < count; i++) {
        least = sorted[i] > sorted[i - 1] ? fmin(least, sorted[i] - sorted[i - 1]) : least;
    }
    return isfinite(least) ? least : 0;
}

/* Of those in `part`, the values near the densest half. */
static lr_range narrow(const double *sorted, lr_range part, double step, core *found)
{
    size_t half = lr_range_length(part) / 2, best = part.begin;
    for (size_t i = part.begin; i + half < part.end; i++) {
        best = sorted[i + half] - sorted[i] < sorted[best + half] - sorted[best] ? i : best;
    }
    *found = (core){sorted[best] / 2 + sorted[best + half] / 2,
                    sorted[best + half] - sorted[best] + step};
    double reach = CORE_REACH * found->width;
    while (part.begin < best && sorted[part.begin] < found->centre - reach) {
        part.begin++;
    }
    while (part.end > best + half + 1 && sorted[part.end - 1] > found->centre + reach) {
        part.end--;
    }
    return part;
}

/* Strays widen the densest half, so it is sought again among the rest. */
static core core_of(const double *sorted, size_t count)
{
    double step = least_gap(sorted, count), sum = 0;
    core found;
    lr_range part = {0, count};
    size_t before;
    do {
        before = lr_range_length(part);
        part = narrow(sorted, part, step, &found);
    } while (lr_range_length(part) < before && lr_range_length(part) >= FEWEST_NARROWED);
    for (size_t i = part.begin; i < part.end; i++) {
        sum += sorted[i] - sorted[part.begin]; /* exact where all are equal */
    }
    found.centre = sorted[part.begin] + sum / (double)lr_range_length(part);
    return found;
}

typedef struct {
    const strays *strays;
    const size_t *chosen; /* rising, and counted within the samples in use */
    size_t count;
    size_t rows;    /* so far */
    double *values; /* (rows, count) */
} pilot;

static lr_status add_row(void *user, lr_matrix trace, size_t row, lr_error *error)
{
    (void)row, (void)error;
    pilot *self = user;
    double *values = self->values + self->rows++ * self->count;
    size_t size = lr_type_size(trace.type);
    for (size_t i = 0; i < self->count; i++) {
        lr_to_doubles((const char *)trace.data + (self->chosen[i] - self->chosen[0]) * size,
                      trace.type, 1, values + i);
    }
    return LR_OK;
}

static lr_status find_core(void *shared, size_t index, unsigned worker, lr_error *error)
{
    (void)worker, (void)error;
    const pilot *self = shared;
    const lr_view *view = self->strays->inner;
    size_t sample = self->chosen[index], count = 0;
    /* So many equal values would pass for a core. */
    double fill = view->fill ? view->fill[view->samples.begin + sample] : NAN;
    double sorted[PILOT_ROWS] = {0};
    for (size_t row = 0; row < self->rows; row++) {
        double value = sorted[count] = self->values[row * self->count + index];
        count += !isnan(value) && value != fill && value != (float)fill;
    }
    if (count >= LR_FEWEST_SCREENED) {
        lr_sort_doubles(sorted, count);
        core found = core_of(sorted, count);
        if (sqrt(self->strays->variances[sample]) > inflated_deviation(count) * found.width) {
            self->strays->cores[sample] = found;
        }
    }
    return LR_OK;
}

/* One row from each stretch of the set, at random, as faults may come in spells or periods. */
static lr_status fill_pilot(pilot *self, const lr_resources *resources, lr_error *error)
{
    const lr_view *view = self->strays->inner;
    lr_random random = {1};
    size_t rows = lr_range_length(view->traces), count = lr_min(PILOT_ROWS, rows);
    lr_range columns = {view->samples.begin + self->chosen[0],
                        view->samples.begin + self->chosen[self->count - 1] + 1};
    for (size_t i = 0; i < count; i++) {
        lr_range stretch = lr_even_part(rows, count, i);
        size_t row =
            view->traces.begin + stretch.begin + lr_random_below(&random, lr_range_length(stretch));
        LR_TRY(lr_read_chunks(view->set.traces, (lr_range){row, row + 1}, columns, 1, resources,
                              add_row, self, error));
    }
    return lr_parallel(resources, self->count, find_core, self, error);
}

/* Finds the cores of the suspects, or else of the others. Sets `any` if one has strays. */
static lr_status examine(const strays *self, bool suspects, const lr_resources *resources,
                         bool *any, lr_error *error)
{
    enum { BYTES = PILOT_ROWS * sizeof(double) + sizeof(size_t), MOST = 4096 };
    size_t samples = lr_range_length(self->inner->samples);
    size_t room = lr_min(lr_min(samples, MOST), lr_max(1, lr_memory_limit(resources) / 4 / BYTES));
    size_t *chosen = lr_allocate(room, sizeof *chosen);
    double *values = lr_allocate(room, PILOT_ROWS * sizeof *values);
    lr_status status = chosen && values ? LR_OK : LR_OUT_OF_MEMORY(error);
    for (size_t next = 0; next < samples && status == LR_OK;) {
        pilot strip = {self, chosen, .values = values};
        for (; next < samples && strip.count < room; next++) {
            if (is_suspect(self, next) == suspects) {
                chosen[strip.count++] = next;
            }
        }
        status = strip.count ? fill_pilot(&strip, resources, error) : LR_OK;
        for (size_t i = 0; i < strip.count && status == LR_OK; i++) {
            *any |= self->cores[chosen[i]].width > 0;
        }
    }
    free(chosen);
    free(values);
    return status;
}

/* Tukey's biweight: about value - centre within the core, and 0 well outside it. A hard cut would
 * move the mean of a group of greater spread, by a part of the converter's step. */
static double biweight(core own, double value, double *slope)
{
    double part = (value - own.centre) / (BIWEIGHT_REACH * own.width);
    double rest = fmax(1 - part * part, 0);
    *slope = rest * (5 * rest - 4);
    return (value - own.centre) * rest * rest;
}

typedef struct {
    const strays *strays;
    size_t first_column;
    double *out;
    double *sums; /* while centring: the biweights and then the slopes of each sample in use */
} transfer;

static lr_status replace(void *user, lr_matrix chunk, size_t first_row, lr_error *error)
{
    (void)first_row, (void)error;
    transfer *self = user;
    lr_range samples = self->strays->inner->samples;
    lr_range used = lr_range_within(samples, self->first_column, chunk.columns);
    for (size_t row = 0; row < chunk.rows; row++, self->out += self->sums ? 0 : chunk.columns) {
        lr_to_doubles(lr_matrix_row(chunk, row), chunk.type, chunk.columns, self->out);
        for (size_t i = used.begin; i < used.end; i++) {
            core own = self->strays->cores[self->first_column + i - samples.begin];
            if (own.width > 0) {
                double slope, offset = biweight(own, self->out[i], &slope);
                self->out[i] = own.centre + offset;
                if (self->sums) {
                    self->sums[i] += offset;
                    self->sums[chunk.columns + i] += slope;
                }
            }
        }
    }
    return LR_OK;
}

static lr_status read_replaced(lr_source *source, lr_range rows, lr_range columns, void *out,
                               lr_error *error)
{
    const strays *self = (const strays *)source;
    lr_source *inner = self->inner->set.traces;
    return lr_read_chunks(inner, rows, columns, lr_chunk_rows(inner, lr_range_length(columns)),
                          NULL, replace, &(transfer){self, columns.begin, out, NULL}, error);
}

/* A group of greater spread is pulled towards the centre more, so its mean would move by as much as
 * that is off. One step of Newton's method over all the rows squares the pilot's small error. */
static lr_status centre_cores(const strays *self, const lr_resources *resources, lr_error *error)
{
    const lr_view *view = self->inner;
    size_t samples = lr_range_length(view->samples);
    double *sums = lr_allocate_zeroed(samples, 3 * sizeof *sums);
    if (!sums) {
        return LR_OUT_OF_MEMORY(error);
    }
    lr_status status =
        lr_read_chunks(view->set.traces, lr_team_share(resources, view->traces), view->samples,
                       lr_chunk_rows(view->set.traces, samples), resources, replace,
                       &(transfer){self, view->samples.begin, sums + 2 * samples, sums}, error);
    status = status == LR_OK ? lr_team_add(resources, sums, 2 * samples, error) : status;
    for (size_t i = 0; i < samples; i++) {
        /* A longer step means that the values have no single peak, and Newton's method fails. */
        if (fabs(sums[i]) < self->cores[i].width * sums[samples + i]) {
            self->cores[i].centre += sums[i] / sums[samples + i];
        }
    }
    free(sums);
    return status;
}

static lr_status open_strays(lr_view *view, const lr_stage_request *request, lr_error *error)
{
    view->redundant = request->setting == REPLACE;
    if (request->setting == KEEP || lr_range_length(view->traces) < LR_FEWEST_SCREENED) {
        return LR_OK;
    }
    strays *self = view->state;
    lr_source *inner = view->set.traces;
    const lr_resources *resources = request->resources;
    size_t samples = lr_range_length(view->samples);
    const lr_screen *screen = &self->screen;
    LR_TRY(lr_screen_traces(inner, view->traces, view->samples, true, resources, &self->screen,
                            error));
    self->source =
        (lr_source){inner->name, LR_F64, inner->rows, inner->columns, .read = read_replaced};
    self->inner = view->inner;
    self->widths = screen->widths + (view->samples.begin - screen->columns.begin);
    self->variances = screen->variances + (view->samples.begin - screen->columns.begin);
    self->cores = calloc(samples, sizeof *self->cores);
    bool any = false;
    LR_TRY(self->cores ? examine(self, true, resources, &any, error) : LR_OUT_OF_MEMORY(error));
    if (!any) {
        return LR_OK;
    }
    LR_TRY(lr_view_reserve(view, samples * sizeof(core) + LR_CHUNK_BYTES, resources, error));
    LR_TRY(examine(self, false, resources, &any, error));
    for (size_t i = 0; i < samples; i++) {
        if (self->cores[i].width > 0) {
            lr_findings_add(&view->facts.replaced,
                            lr_view_recorded_samples(view, view->samples.begin + i).first);
        }
    }
    view->set.traces = &self->source;
    view->fill = NULL;
    view->redundant = false;
    snprintf(view->name.text, sizeof view->name.text, "replace strays");
    return centre_cores(self, resources, error);
}

static void close_strays(void *state)
{
    strays *self = state;
    lr_screen_free(&self->screen);
    free(self->cores);
}

const lr_stage lr_strays_stage = {SETTINGS,    sizeof(strays), NULL,
                                  open_strays, close_strays,   .repairs = true};
