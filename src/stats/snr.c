#include "stats/snr.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/parallel.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
    const lr_accumulator *sums;
    lr_kernels kernels;
    double *inverse_sizes; /* 0 for an empty class */
    double *snr;
    size_t stride;
    double *mean, *deviation;
} measuring;

static lr_status measure_panel(void *shared, size_t index, unsigned worker, lr_error *error)
{
    (void)worker, (void)error;
    const measuring *job = shared;
    const lr_grouping *grouping = &job->sums->grouping;
    lr_sums_panel panel = lr_sums_open_panel(job->sums, index);
    lr_sums_means(job->sums, &panel, job->mean + panel.first);
    for (size_t i = 0; i < panel.width; i++) {
        double inverse = panel.inverse_variation.lane[i] * (double)job->sums->traces;
        job->deviation[panel.first + i] = inverse > 0 ? 1 / sqrt(inverse) : 0;
    }
    for (size_t partition = 0; partition < grouping->partitions; partition++) {
        lr_panel centred[LR_MAX_TABLE_SIDE], between = {0};
        lr_sums_centre(job->sums, &job->kernels, &panel, partition, centred);
        for (size_t c = 0; c < grouping->classes; c++) {
            double inverse = job->inverse_sizes[partition * grouping->classes + c];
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
                      size_t stride, double *mean, double *deviation, lr_error *error)
{
    measuring job = {sums,
                     lr_kernels_in_use(),
                     lr_allocate(lr_class_count(sums), sizeof(double)),
                     snr,
                     stride,
                     mean,
                     deviation};
    if (!job.inverse_sizes) {
        return LR_OUT_OF_MEMORY(error);
    }
    for (size_t c = 0; c < lr_class_count(sums); c++) {
        job.inverse_sizes[c] = sums->class_sizes[c] ? 1 / (double)sums->class_sizes[c] : 0;
    }
    lr_status status =
        lr_parallel(resources, lr_sums_panel_count(sums), measure_panel, &job, error);
    free(job.inverse_sizes);
    return status;
}
