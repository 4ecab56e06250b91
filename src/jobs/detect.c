#include "jobs/detect.h"

#include <leakrank/search.h>

#include "base/error.h"
#include "base/sizes.h"
#include "stats/scan.h"

#include <math.h>
#include <stdlib.h>

/* The first candidate gets one false alarm in a thousand, as it does without a search. The others
 * share a second one, though their number is not known in advance: the k-th gets 1 / 6k of it, and
 * those parts add up to 0.86 for 100 candidates, and to 1.25 for 1,000. */
size_t lr_tests_counted(lr_views views, size_t own)
{
    return own * lr_max(1, 6 * views.earlier);
}

size_t lr_nearest_recorded(const lr_view *view, size_t column)
{
    lr_range used = lr_view_recorded(view)->samples;
    return lr_min(lr_max(lr_view_recorded_samples(view, column).first, used.begin), used.end - 1);
}

lr_status lr_spread_series(const lr_view *view, size_t series, const lr_resources *resources,
                           double **values, lr_error *error)
{
    bool moved = false;
    for (const lr_view *stage = view; stage; stage = stage->inner) {
        moved |= stage->locate != NULL;
    }
    if (!moved) {
        return LR_OK;
    }
    size_t own = lr_range_length(view->samples);
    size_t recorded = lr_range_length(lr_view_recorded(view)->samples);
    double *spread;
    LR_TRY(lr_scan_reserve(view->set.traces, recorded, series, resources, &spread,
                           &(lr_resources){0}, error));
    for (size_t i = 0; i < series; i++) {
        lr_view_spread(view, *values + i * own, sizeof *spread, spread + i * recorded);
    }
    for (size_t column = 0; column < own; column++) {
        size_t sample = lr_nearest_recorded(view, view->samples.begin + column) -
                        lr_view_recorded(view)->samples.begin;
        for (size_t i = 0; i < series; i++) {
            double value = (*values)[i * own + column], *place = spread + i * recorded + sample;
            *place = fabs(value) > fabs(*place) ? value : *place;
        }
    }
    free(*values);
    *values = spread;
    return LR_OK;
}
