/* The stage that undoes an unstable clock. A pilot's spectrum gives the period, and each trace is
 * then cut into its cycles (cycles.h). */
#include "stages/clock.h"

#include "base/error.h"
#include "base/fft.h"
#include "base/memory.h"
#include "base/sizes.h"
#include "base/sort.h"
#include "base/team.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { AS_ASKED, THE_OTHER_WAY, SETTINGS };

enum {
    FEWEST_CYCLES = 12, /* in a segment */
    LONGEST_SEGMENT = 1 << 15,
    MOST_SEGMENTS = 4,
    HIGHEST_HARMONIC = 4,
};

#define HIGHEST_FREQUENCY 0.4 /* in cycles for each sample */

/* Of a peak's power, the share that the mean trace keeps if the phase has a deviation of 0.03
 * cycles: exp(-(2 pi 0.03)^2). */
#define STABLE 0.965

typedef struct {
    lr_warp warp;
    lr_clock clock; /* it has no cycles if there is none to recover */
} clock_recovery;

/* For each bin up to size / 2. */
typedef struct {
    size_t size, segment;
    double *power;    /* the mean of the traces' powers */
    double *coherent; /* the power of their mean */
    double *spare;
    double roughness; /* 1 if the bins are exponential, as one trace's are; 0 if they are smooth */
} spectrum;

typedef struct {
    size_t size, segment;
    double *window, *twiddles, *signal;
    double *mean;           /* of a segment's traces */
    double *own, *coherent; /* the sums of powers, for all `size` bins in the transform's order */
} welch;

static void add_powers(const welch *self, double *signal, double *powers)
{
    lr_fft_forward(self->twiddles, self->size, signal);
    for (size_t i = 0, size = self->size; i < size; i++) {
        powers[i] += signal[i] * signal[i] + signal[size + i] * signal[size + i];
    }
}

/* Two traces share a transform, as its real and imaginary parts. */
static void add_segment(const welch *self, const lr_warp_pilot *pilot, size_t first)
{
    memset(self->mean, 0, 2 * self->size * sizeof(double));
    for (size_t pair = 0; pair < pilot->count; pair += 2) {
        memset(self->signal, 0, 2 * self->size * sizeof(double));
        for (size_t trace = pair; trace < lr_min(pair + 2, pilot->count); trace++) {
            const float *values = lr_warp_pilot_trace(pilot, trace) + first;
            double *signal = self->signal + trace % 2 * self->size;
            for (size_t i = 0; i < self->segment; i++) {
                signal[i] = self->window[i] * values[i];
                self->mean[i] += signal[i];
            }
        }
        add_powers(self, self->signal, self->own);
    }
    add_powers(self, self->mean, self->coherent);
}

/* The powers of a transform's two real signals add up to its mean at a frequency and its mirror. */
static double power_at(const double *powers, size_t bin, size_t size)
{
    return (powers[lr_fft_place(bin, size)] + powers[lr_fft_place((size - bin) % size, size)]) / 2;
}

/* Welch's method, on a few segments that are spread over the trace. */
static lr_status measure_spectrum(const lr_warp_pilot *pilot, spectrum *found, lr_error *error)
{
    size_t segment = lr_min(pilot->length, LONGEST_SEGMENT);
    size_t size = (size_t)1 << lr_bit_length(segment - 1), bins = size / 2 + 1;
    size_t segments = lr_min(MOST_SEGMENTS, lr_divide_up(pilot->length, segment));
    *found =
        (spectrum){size, segment, .power = lr_allocate_zeroed(3 * bins + 9 * size, sizeof(double))};
    if (!found->power) {
        return LR_OUT_OF_MEMORY(error);
    }
    found->coherent = found->power + bins;
    found->spare = found->coherent + bins;
    double *room = found->spare + bins, count = (double)pilot->count;
    const welch sums = {size,
                        segment,
                        room,
                        room + size,
                        room + 3 * size,
                        room + 5 * size,
                        room + 7 * size,
                        room + 8 * size};
    for (size_t i = 0; i < segment; i++) {
        sums.window[i] = sin(M_PI * ((double)i + 0.5) / (double)segment);
    }
    lr_fft_twiddles(size, sums.twiddles);
    for (size_t part = 0; part < segments; part++) {
        add_segment(&sums, pilot, part * (pilot->length - segment) / lr_max(segments - 1, 1));
    }
    for (size_t bin = 0; bin < bins; bin++) {
        found->power[bin] = power_at(sums.own, bin, size) / count;
        found->coherent[bin] = power_at(sums.coherent, bin, size) / (count * count);
    }
    /* The window and the padding tie each bin to its nearest neighbours. */
    for (size_t bin = 4; bin < bins; bin++) {
        double a = found->power[bin - 4], b = found->power[bin];
        found->roughness += a + b > 0 ? 2 * fabs(a - b) / (a + b) / (double)(bins - 4) : 0;
    }
    return LR_OK;
}

static lr_range bins_between(const spectrum *self, double low, double high)
{
    size_t last = self->size / 2;
    return (lr_range){lr_min((size_t)lround(low * (double)self->size), last),
                      lr_min((size_t)lround(high * (double)self->size), last) + 1};
}

static double median_power(const spectrum *self, lr_range bins)
{
    memcpy(self->spare, self->power + bins.begin, lr_range_length(bins) * sizeof(double));
    return lr_median(self->spare, lr_range_length(bins));
}

typedef struct {
    double frequency;
    double power; /* above the floor; 0 if it is no peak */
    bool stable;
} peak;

/* A peak is a band of 4% either way that stands above the spectrum on both sides. */
static peak peak_at(const spectrum *self, double frequency, double traces)
{
    lr_range band = bins_between(self, 0.96 * frequency, 1.04 * frequency);
    double floor = fmax(median_power(self, bins_between(self, 0.5 * frequency, 0.8 * frequency)),
                        median_power(self, bins_between(self, 1.2 * frequency, 1.5 * frequency)));
    double power = 0, coherent = 0, moment = 0, width = (double)lr_range_length(band);
    for (size_t bin = band.begin; bin < band.end; bin++) {
        power += self->power[bin];
        coherent += self->coherent[bin];
        moment += self->power[bin] * (double)bin;
    }
    /* Traces that share a random pattern share its spectrum, whose independent bins are
     * exponential. The mean of n of those seldom exceeds their median 2.5 + 16 / n times. */
    double independent = fmax(1, 0.08 * frequency * (double)self->segment);
    if (!(power > (2 + self->roughness * (0.5 + 16 / independent)) * width * floor)) {
        return (peak){0};
    }
    /* Noise is not coherent either, so up to the floor's power is forgiven. */
    double excess = power - width * floor;
    return (peak){moment / power / (double)self->size, excess,
                  coherent - width * floor / traces > STABLE * excess};
}

/* The strongest peak may be a harmonic. The clock is then the lowest peak of which it is a
 * multiple, and which has a quarter of its power. */
static peak find_clock(const spectrum *self, double traces)
{
    double lowest = FEWEST_CYCLES / (double)self->segment;
    peak strongest = {0};
    for (int i = 0; lowest * pow(1.02, i) < HIGHEST_FREQUENCY; i++) {
        peak next = peak_at(self, lowest * pow(1.02, i), traces);
        strongest = next.power > strongest.power ? next : strongest;
    }
    for (int harmonic = HIGHEST_HARMONIC; harmonic > 1; harmonic--) {
        double frequency = strongest.frequency / harmonic;
        peak lower = frequency >= lowest ? peak_at(self, frequency, traces) : (peak){0};
        if (lower.power > strongest.power / 4) {
            return (peak){frequency, lower.power, lower.stable && strongest.stable};
        }
    }
    return strongest;
}

lr_status lr_clock_find(const lr_view *view, bool pinned, lr_clock *clock, lr_error *error)
{
    if ((double)view->set.traces->columns * HIGHEST_FREQUENCY <= FEWEST_CYCLES) {
        return LR_OK;
    }
    lr_warp_pilot pilot;
    spectrum powers = {0};
    lr_status status = lr_warp_pilot_read(view, &pilot, error);
    if (status == LR_OK) {
        status = measure_spectrum(&pilot, &powers, error);
    }
    peak found = status == LR_OK ? find_clock(&powers, (double)pilot.count) : (peak){0};
    free(powers.power);
    if (found.power > 0 && (pinned || !found.stable)) {
        status = lr_clock_fit(&pilot, 1 / fmin(found.frequency, HIGHEST_FREQUENCY), clock, error);
    }
    free(pilot.traces);
    return status;
}

/* Where a steady clock would have the column. A cycle's points are spread evenly over its period,
 * so that this rises. */
static lr_sample_pair locate(const void *state, size_t column)
{
    const lr_clock *clock = &((const clock_recovery *)state)->clock;
    size_t edge = clock->points / 2;
    double cycles = ((double)column - (double)edge) / (double)clock->points;
    double sample = clock->origin + cycles * clock->period + (double)clock->stride / 2;
    size_t nearest = lr_min((size_t)fmax(sample, 0), clock->length - 1);
    return (lr_sample_pair){nearest, nearest};
}

static lr_status cut_cycles(lr_view *view, const lr_resources *resources, lr_error *error)
{
    clock_recovery *self = view->state;
    lr_warp_method method = lr_clock_method(&self->clock);
    LR_TRY(lr_warp_open(&self->warp, method, view, resources, error));
    /* Each window keeps at least one column, while there are any left. */
    lr_windows recorded = lr_view_windows(view), own = {0};
    size_t column = 0;
    for (; own.count < recorded.count && column < method.columns; own.count++) {
        lr_range samples = recorded.items[own.count];
        while (column + 1 < method.columns && locate(self, column).first < samples.begin) {
            column++;
        }
        size_t begin = column++;
        while (column < method.columns && locate(self, column).first < samples.end) {
            column++;
        }
        own.items[own.count] = (lr_range){begin, column};
    }
    view->samples = (lr_range){own.items[0].begin, column};
    view->windows = own.count > 1 ? own : (lr_windows){0};
    view->locate = locate;
    view->facts.options.clock = true;
    view->facts.clock = (lr_clock_facts){self->clock.period, self->clock.jitter, self->clock.cycles,
                                         self->clock.points};
    return LR_OK;
}

static lr_status open_clock(lr_view *view, const lr_stage_request *request, lr_error *error)
{
    clock_recovery *self = view->state;
    const lr_source *traces = view->set.traces;
    bool pinned = view->facts.options.clock;
    if (pinned != (request->setting == AS_ASKED)) {
        view->redundant = pinned && !request->gated;
        return LR_OK;
    }
    const clock_recovery *attacked = request->counterpart ? request->counterpart->state : NULL;
    /* A window is counted in the recorded samples. */
    if (view->facts.options.align.end || (attacked && !attacked->warp.inner)) {
        view->redundant = !pinned;
        return LR_OK;
    }
    view->name = (lr_stage_name){"clock"};
    view->option = (lr_stage_name){"--clock"};
    LR_TRY(lr_warp_check_memory(view, request->resources, error));
    if (!attacked) {
        LR_TRY(lr_team_leads(request->resources) ? lr_clock_find(view, pinned, &self->clock, error)
                                                 : LR_OK);
        LR_TRY(lr_team_broadcast(request->resources, &self->clock, sizeof self->clock, error));
    } else if (traces->columns == attacked->clock.length) {
        self->clock = attacked->clock;
    } else {
        lr_error_set(&view->refusal, "%s: --clock needs a profile of %zu samples, as the set has",
                     traces->name, attacked->clock.length);
        return LR_OK;
    }
    if (self->clock.cycles) {
        return cut_cycles(view, request->resources, error);
    }
    if (pinned) {
        lr_error_set(&view->refusal,
                     "%s: --clock finds no clock in the spectrum; it needs %d cycles or more, of "
                     "at least %.1f samples",
                     traces->name, FEWEST_CYCLES, 1 / HIGHEST_FREQUENCY);
    }
    view->redundant = !pinned;
    return LR_OK;
}

static lr_status check_clock(const lr_source *traces, lr_signal_facts *facts, lr_error *error)
{
    (void)traces;
    return facts->options.clock && facts->options.align.end
               ? LR_FAIL(error, LR_BAD_ARGUMENT,
                         "--clock moves the samples of a window: use it with --align auto")
               : LR_OK;
}

static void close_clock(void *state)
{
    lr_warp_free(&((clock_recovery *)state)->warp);
}

const lr_stage lr_clock_stage = {SETTINGS, sizeof(clock_recovery), check_clock, open_clock,
                                 .close = close_clock};
