#include "jobs/variances.h"

#include "base/error.h"
#include "base/sizes.h"
#include "base/team.h"
#include "jobs/labels.h"
#include "stats/moments.h"
#include "stats/scan.h"

#include <math.h>

/* Two members may both have a sample of an overlap. */
static void take_greater(void *into, const void *from, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        ((double *)into)[i] = fmax(((double *)into)[i], ((const double *)from)[i]);
    }
}

lr_status lr_pool_variances(const lr_resources *resources, double *variances, size_t count,
                            lr_error *error)
{
    return lr_team_combine(resources, variances, count, sizeof *variances, take_greater, error);
}

typedef struct {
    size_t first_sample;
    double *variances;
} measuring;

static lr_status create(void *shared, lr_matrix pilot, lr_accumulator **accumulators,
                        lr_error *error)
{
    (void)shared;
    return lr_moments_create(pilot.type, pilot.columns, 1, accumulators, error);
}

static lr_status collect(void *shared, size_t stop, lr_accumulator *const *accumulators,
                         const lr_resources *resources, lr_error *error)
{
    (void)stop, (void)resources, (void)error;
    const measuring *job = shared;
    lr_moments_describe(*accumulators, NULL,
                        job->variances + ((*accumulators)->first_sample - job->first_sample));
    return LR_OK;
}

lr_status lr_measure_variances(const lr_signal_view *view, const lr_resources *resources,
                               double **variances, lr_error *error)
{
    lr_source *traces = view->set.traces;
    size_t rows = lr_range_length(view->traces), samples = lr_range_length(view->samples);
    lr_resources rest;
    LR_TRY(lr_scan_reserve(traces, samples, 1, resources, variances, &rest, error));
    lr_labels one_group = lr_labels_split(traces, traces->rows);
    lr_scan scan = {.selection = {traces, &one_group.source, view->traces, view->samples},
                    .stops = &rows,
                    .stop_count = 1,
                    .state_bytes = lr_moments_bytes_per_sample(1),
                    .create = create,
                    .collect = collect,
                    .job = &(measuring){view->samples.begin, *variances}};
    rest.progress = NULL; /* the job's own has reached its end */
    LR_TRY(lr_scan_run(&scan, &rest, error));
    return lr_pool_variances(resources, *variances, samples, error);
}
