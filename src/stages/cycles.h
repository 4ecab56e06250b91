/* Finds a clock in traces, and each of its cycles in one trace. */
#ifndef LR_STAGES_CYCLES_H
#define LR_STAGES_CYCLES_H

#include "stages/warp.h"

/* A cycle has at most this many *points*, each the mean of `stride` samples. */
enum { LR_CYCLE_POINTS = 16 };

/* An *edge* is the place in a cycle where point `points / 2` begins. */
typedef struct {
    size_t length; /* of a trace */
    size_t stride, points, cycles;
    double period, origin;         /* in samples; the origin is where the first edge usually is */
    double jitter;                 /* the deviation of one cycle's length, in samples */
    double shape[LR_CYCLE_POINTS]; /* of a cycle, with mean 0 and norm 1 */
    double height, variance;       /* of the product of a true cycle with that shape */
} lr_clock;

/* Fits all the rest to the pilot, from a rough period of 2.5 samples up to an eighth of a trace. */
lr_status lr_clock_fit(const lr_warp_pilot *pilot, double period, lr_clock *clock, lr_error *error);

/* Edges are found to the nearest point, so a cycle's deviation is never put below this. */
static inline double lr_clock_least_jitter(const lr_clock *clock)
{
    return 0.5 * (double)clock->stride;
}

/* Its columns are the points of each cycle in turn. */
lr_warp_method lr_clock_method(const lr_clock *clock);

#endif
