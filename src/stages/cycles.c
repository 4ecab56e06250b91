/* The edges are found as beats are in music (Ellis, "Beat Tracking by Dynamic Programming"): they
 * are the sequence with the greatest log-likelihood, given the cycle's shape and the lengths that
 * cycles have. So one weak cycle does not upset the count. */
#include "stages/cycles.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/sizes.h"
#include "base/sort.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Of the period. Two of the shortest are longer than the period, and the longest is less than two,
 * so a steady clock can be counted in only one way. */
#define SHORTEST_CYCLE 0.55
#define LONGEST_CYCLE 1.5

enum {
    PARTS = 32, /* of a sample, in which a path gives the edges */
    NO_EDGE = -1,
    FITTING_ROUNDS = 3,
    FITTED_POINTS = 1 << 17, /* enough to know the shape to about 1% of the noise */
};

/* For each point of a trace. */
typedef struct {
    size_t count;
    float *values;  /* with a cycle of zeros on each side */
    float *heights; /* the product with the shape, for an edge there */
    double *totals; /* of the best sequence that ends there */
    int32_t *previous, *edges;
} arrays;

static size_t scratch_bytes(const lr_clock *clock)
{
    return (clock->length / clock->stride + 2 * (size_t)LR_CYCLE_POINTS) *
           (sizeof(double) + 4 * sizeof(float));
}

static arrays lay_out(const lr_clock *clock, void *scratch)
{
    arrays own = {clock->length / clock->stride, .totals = scratch};
    own.heights = (float *)(own.totals + own.count);
    own.values = own.heights + own.count + LR_CYCLE_POINTS;
    own.previous = (int32_t *)(own.values + own.count + LR_CYCLE_POINTS);
    own.edges = own.previous + own.count;
    return own;
}

static void measure_heights(const lr_clock *clock, const float *trace, const arrays *own)
{
    memset(own->heights, 0, (2 * own->count + 2 * (size_t)LR_CYCLE_POINTS) * sizeof(float));
    for (size_t i = 0; i < own->count; i++) {
        for (size_t j = 0; j < clock->stride; j++) {
            own->values[i] += trace[i * clock->stride + j];
        }
    }
    for (size_t j = 0; j < clock->points; j++) {
        const float *values = own->values + j - clock->points / 2;
        float weight = (float)clock->shape[j];
        for (size_t i = 0; i < own->count; i++) {
            own->heights[i] += weight * values[i];
        }
    }
}

/* Lists the edges, in points, and returns how many there are. */
static size_t track(const lr_clock *clock, const arrays *own)
{
    double period = clock->period / (double)clock->stride;
    double jitter = clock->jitter / (double)clock->stride;
    size_t shortest = (size_t)ceil(SHORTEST_CYCLE * period);
    size_t longest = (size_t)(LONGEST_CYCLE * period);
    double costs[2 * LR_CYCLE_POINTS + 1];
    for (size_t gap = shortest; gap <= longest; gap++) {
        costs[gap] = ((double)gap - period) * ((double)gap - period) / (2 * jitter * jitter);
    }
    /* Heights are taken as normal, about `height` at an edge and 0 elsewhere. A spike counts for no
     * more than a tall cycle. */
    double weight = clock->height / clock->variance;
    size_t last = own->count - 1;
    for (size_t i = 0; i < own->count; i++) {
        double best = i < longest ? 0 : -INFINITY;
        int32_t previous = NO_EDGE;
        for (size_t gap = shortest; gap <= lr_min(longest, i); gap++) {
            double total = own->totals[i - gap] - costs[gap];
            previous = total > best ? (int32_t)(i - gap) : previous;
            best = total > best ? total : best;
        }
        double height = own->heights[i] < 3 * clock->height ? own->heights[i] : 3 * clock->height;
        own->totals[i] = best + weight * (height - clock->height / 2);
        own->previous[i] = previous;
    }
    for (size_t i = own->count - longest; i < own->count; i++) {
        last = own->totals[i] > own->totals[last] ? i : last;
    }
    size_t count = 0;
    for (int32_t at = (int32_t)last; at != NO_EDGE; at = own->previous[at]) {
        count++;
    }
    for (int32_t at = (int32_t)last, i = (int32_t)count; at != NO_EDGE; at = own->previous[at]) {
        own->edges[--i] = at;
    }
    return count;
}

/* In samples, at the top of the parabola through three heights. */
static double exact_edge(const lr_clock *clock, const arrays *own, size_t index)
{
    size_t at = (size_t)own->edges[index];
    double offset = 0;
    if (at > 0 && at + 1 < own->count) {
        const float *height = own->heights + at;
        double bend = 2.0 * height[0] - height[-1] - height[1];
        offset = bend > 0 ? (height[1] - height[-1]) / (2 * bend) : 0;
        offset = offset > 0.5 ? 0.5 : offset < -0.5 ? -0.5 : offset;
    }
    return ((double)at + offset) * (double)clock->stride;
}

static void set_shape(lr_clock *clock, const double *shape)
{
    double mean = 0, squares = 0;
    for (size_t j = 0; j < clock->points; j++) {
        mean += shape[j] / (double)clock->points;
    }
    for (size_t j = 0; j < clock->points; j++) {
        squares += (shape[j] - mean) * (shape[j] - mean);
    }
    for (size_t j = 0; j < clock->points && squares > 0; j++) {
        clock->shape[j] = (shape[j] - mean) / sqrt(squares);
    }
}

/* One round of Viterbi training. Where the clock stops, the edges are made up, so the medians of
 * the heights are used, and only the lengths between clear edges. */
static void refit(lr_clock *clock, const lr_warp_pilot *pilot, size_t traces, void *scratch,
                  double *heights)
{
    arrays own = lay_out(clock, scratch);
    double shape[LR_CYCLE_POINTS] = {0}, gaps = 0, sum = 0, squares = 0, re = 0, im = 0;
    size_t count = 0;
    for (size_t trace = 0; trace < traces; trace++) {
        measure_heights(clock, lr_warp_pilot_trace(pilot, trace), &own);
        size_t edges = track(clock, &own);
        for (size_t i = 0; i < edges; i++) {
            const float *cycle = own.values + own.edges[i] - clock->points / 2;
            for (size_t j = 0; j < clock->points; j++) {
                shape[j] += cycle[j];
            }
            heights[count++] = own.heights[own.edges[i]];
            if (i > 0 && fmin(heights[count - 1], heights[count - 2]) > clock->height / 2) {
                double gap = (own.edges[i] - own.edges[i - 1]) * (double)clock->stride;
                gaps++;
                sum += gap;
                squares += gap * gap;
            }
        }
        double phase = 2 * M_PI * exact_edge(clock, &own, 0) / clock->period;
        re += cos(phase);
        im += sin(phase);
    }
    /* From half a period on, so that the trace's start does not cut off some first edges. */
    clock->origin = (1 + atan2(im, re) / (2 * M_PI)) * clock->period;
    double height = lr_median(heights, count);
    if (gaps == 0 || height <= 0) {
        return;
    }
    for (size_t i = 0; i < count; i++) {
        heights[i] = fabs(heights[i] - height);
    }
    /* The floors keep a clean pilot from ruling out what other traces may do. */
    double deviation = fmax(1.4826 * lr_median(heights, count), height / 4);
    clock->height = height;
    clock->variance = deviation * deviation;
    clock->period = fmin(sum / gaps, (double)((LR_CYCLE_POINTS + 4) * clock->stride));
    clock->jitter =
        fmax(sqrt(fmax(squares / gaps - sum * sum / gaps / gaps, 0)), lr_clock_least_jitter(clock));
    set_shape(clock, shape);
}

lr_status lr_clock_fit(const lr_warp_pilot *pilot, double period, lr_clock *clock, lr_error *error)
{
    size_t stride = (size_t)ceil(period / LR_CYCLE_POINTS), count = pilot->length / stride;
    size_t traces = lr_min(pilot->count, lr_divide_up(FITTED_POINTS, count));
    *clock = (lr_clock){pilot->length, stride, (size_t)lround(period / (double)stride),
                        .period = period, .jitter = period / 8};
    void *scratch = lr_allocate(1, scratch_bytes(clock));
    double *heights = lr_allocate(traces * count, sizeof *heights);
    if (scratch && heights) {
        /* It starts from a cosine, with the height that the first trace has of it. */
        double cosine[LR_CYCLE_POINTS], squares = 0;
        for (size_t j = 0, middle = clock->points / 2; j < clock->points; j++) {
            cosine[j] = cos(2 * M_PI * ((double)j - (double)middle) * (double)stride / period);
        }
        set_shape(clock, cosine);
        arrays own = lay_out(clock, scratch);
        for (size_t trace = 0; trace < traces; trace++) {
            measure_heights(clock, lr_warp_pilot_trace(pilot, trace), &own);
            for (size_t i = 0; i < count; i++) {
                squares += own.heights[i] * own.heights[i] / (double)(count * traces);
            }
        }
        clock->height = sqrt(2 * squares);
        clock->variance = squares / 2;
        for (int round = 0; round < FITTING_ROUNDS; round++) {
            refit(clock, pilot, traces, scratch, heights);
        }
        clock->cycles = (size_t)(((double)clock->length - clock->origin) / clock->period) + 1;
    }
    lr_status status = scratch && heights ? LR_OK : LR_OUT_OF_MEMORY(error);
    free(scratch);
    free(heights);
    return status;
}

static lr_shift_range find_edges(const void *plan, const float *trace, void *scratch, int32_t *path)
{
    const lr_clock *clock = plan;
    arrays own = lay_out(clock, scratch);
    measure_heights(clock, trace, &own);
    size_t count = track(clock, &own), next = 0;
    while (next < count && exact_edge(clock, &own, next) < clock->origin - clock->period / 2) {
        next++;
    }
    lr_shift_range shifts = {0, 0};
    for (size_t cycle = 0; cycle < clock->cycles; cycle++, next++) {
        path[cycle] = NO_EDGE;
        if (next < count) {
            double edge = exact_edge(clock, &own, next);
            int32_t shift = (int32_t)(edge - clock->origin - (double)cycle * clock->period);
            path[cycle] = (int32_t)(edge * PARTS + 0.5);
            shifts.least = shift < shifts.least ? shift : shifts.least;
            shifts.greatest = shift > shifts.greatest ? shift : shifts.greatest;
        }
    }
    return shifts;
}

/* The first sample of a point, rounded down. */
static ptrdiff_t point_begin(const lr_clock *clock, int32_t edge, size_t point)
{
    return edge / PARTS +
           ((ptrdiff_t)point - (ptrdiff_t)(clock->points / 2)) * (ptrdiff_t)clock->stride;
}

static lr_range span_of_cycles(const void *plan, const int32_t *path, lr_range columns)
{
    const lr_clock *clock = plan;
    int32_t first = path[columns.begin / clock->points];
    int32_t last = path[(columns.end - 1) / clock->points];
    if (first == NO_EDGE) {
        return (lr_range){0, 0};
    }
    ptrdiff_t begin = point_begin(clock, first, 0) - 1;
    size_t end = last == NO_EDGE ? SIZE_MAX : (size_t)point_begin(clock, last, clock->points) + 2;
    return (lr_range){begin > 0 ? (size_t)begin : 0, lr_min(end, clock->length)};
}

/* What follows an edge takes the same time however long the cycle is, so points are not stretched.
 * Between samples they follow the cubic of Catmull and Rom. */
static void apply_cycles(const void *plan, const int32_t *path, const double *trace,
                         lr_range columns, double *out)
{
    const lr_clock *clock = plan;
    size_t point = columns.begin % clock->points, left = lr_range_length(columns);
    for (const int32_t *edge = path + columns.begin / clock->points; left > 0; edge++, point = 0) {
        double t = (double)(*edge % PARTS) / PARTS, half = 0.5 / (double)clock->stride;
        double weights[] = {half * t * (t * (2 - t) - 1), half * (t * t * (3 * t - 5) + 2),
                            half * t * (t * (4 - 3 * t) + 1), half * t * t * (t - 1)};
        for (; point < clock->points && left > 0; point++, left--) {
            ptrdiff_t begin = point_begin(clock, *edge, point);
            if (*edge == NO_EDGE || begin < 1 ||
                (size_t)begin + clock->stride + 2 > clock->length) {
                *out++ = NAN;
                continue;
            }
            double sum = 0;
            for (const double *at = trace + begin; at < trace + begin + clock->stride; at++) {
                sum += weights[0] * at[-1] + weights[1] * at[0] + weights[2] * at[1] +
                       weights[3] * at[2];
            }
            *out++ = sum;
        }
    }
}

lr_warp_method lr_clock_method(const lr_clock *clock)
{
    return (lr_warp_method){clock,         clock->cycles * clock->points,
                            clock->cycles, scratch_bytes(clock),
                            find_edges,    span_of_cycles,
                            apply_cycles};
}
