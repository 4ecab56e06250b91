#include "stages/repeats.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* In deviations below the best peak. */
#define TIED 1.5
/* How far the match must fall between two peaks, as noise also roughens a single one. */
#define DIP 2.0

typedef struct {
    lr_match_norm norm;
    lr_repeat *repeats;
} finder;

typedef struct {
    double least, dip; /* correlations: that a peak must reach, and that ends it */
    lr_match_curve curve;
    size_t lag;
} walk;

static walk start_walk(lr_match_curve curve, double z, double deviation)
{
    return (walk){tanh(z), tanh(z - DIP * deviation), curve, 0};
}

static bool next_peak(walk *self, ptrdiff_t *shift)
{
    const double *matches = self->curve.matches;
    while (self->lag < self->curve.lags && !(matches[self->lag] >= self->least)) {
        self->lag++;
    }
    size_t top = self->lag;
    for (; self->lag < self->curve.lags && matches[self->lag] >= self->dip; self->lag++) {
        top = matches[self->lag] > matches[top] ? self->lag : top;
    }
    *shift = (ptrdiff_t)top - (ptrdiff_t)self->curve.earliest;
    return top < self->curve.lags;
}

static void find_nearest_two(walk peaks, lr_repeat *repeat)
{
    ptrdiff_t nearest = PTRDIFF_MAX, next = PTRDIFF_MAX, shift;
    while (next_peak(&peaks, &shift)) {
        if (labs(shift) < labs(nearest)) {
            next = nearest;
            nearest = shift;
        } else if (labs(shift) < labs(next)) {
            next = shift;
        }
    }
    repeat->nearest = (size_t)labs(nearest);
    repeat->period = next == PTRDIFF_MAX ? 0 : (size_t)labs(next - nearest);
}

static void examine(void *user, size_t probe, lr_match_curve curve)
{
    const finder *self = user;
    double best = -INFINITY;
    for (size_t lag = 0; lag < curve.lags; lag++) {
        best = fmax(best, curve.matches[lag]);
    }
    lr_repeat *repeat = &self->repeats[probe];
    if (isfinite(best)) {
        double z = lr_fisher((float)best), deviation = self->norm.deviation;
        /* The peaks of noise beside a weak match are no repeats. */
        find_nearest_two(start_walk(curve, fmax(z - LR_REPEATED * deviation, z / 2), deviation),
                         repeat);
        walk rivals = start_walk(curve, fmax(z - TIED * deviation, self->norm.luck), deviation);
        size_t count = 0;
        for (ptrdiff_t shift; next_peak(&rivals, &shift);) {
            count++;
        }
        repeat->tied = count > 1 && repeat->period;
    }
}

lr_status lr_find_repeats(const lr_alignment *job, const lr_probes *probes,
                          lr_repeat repeats[LR_MOST_PROBES], lr_error *error)
{
    memset(repeats, 0, LR_MOST_PROBES * sizeof *repeats);
    finder self = {probes->norm, repeats};
    return probes->count ? lr_align_curves(job, probes->reach, examine, &self, error) : LR_OK;
}
