#include "stats/snr.h"

#include "base/parallel.h"

#include <math.h>

typedef struct {
    const lr_accumulator *sums;
    lr_kernels kernels;
    double *snr;
    size_t stride;
    double *mean;
} measuring;

static lr_status measure_panel(void *shared, size_t index, unsigned worker, lr_error *error)
{
    (void)worker, (void)error;
    const measuring *job = shared;
    const lr_grouping *grouping = &job->sums->grouping;
    lr_sums_panel panel = lr_sums_open_panel(job->sums, index);
    lr_sums_means(job->sums, &panel, job->mean + panel.first);
    for (size_t partition = 0; partition < grouping->partitions; partition++) {
        lr_panel centred[LR_MAX_TEXTS], between = {0};
        lr_sums_centre(job->sums, &job->kernels, &panel, partition, centred);
        for (size_t c = 0; c < grouping->classes; c++) {
            size_t size = job->sums->class_sizes[partition * grouping->classes + c];
            double inverse = size ? 1 / (double)size : 0;
            for (size_t i = 0; i < LR_PANEL; i++) {
                between.lane[i] += centred[c].lane[i] * centred[c].lane[i] * inverse;
            }
        }
        for (size_t i = 0; i < panel.width; i++) {
            double share = fmin(between.lane[i] * panel.inverse_variation.lane[i], 1 - 0x1p-40);
            job->snr[partition * job->stride + panel.first + i] = share / (1 - share);
        }
    }
    return LR_OK;
}

lr_status lr_sums_snr(const lr_accumulator *sums, const lr_resources *resources, double *snr,
                      size_t stride, double *mean, lr_error *error)
{
    measuring job = {sums, lr_kernels_in_use(), snr, stride, mean};
    return lr_parallel(resources, lr_sums_panel_count(sums), measure_panel, &job, error);
}
