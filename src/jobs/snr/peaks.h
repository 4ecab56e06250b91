/* Each subkey's highest ratios, and whether noise that is not normal could explain them. */
#ifndef LR_JOBS_SNR_PEAKS_H
#define LR_JOBS_SNR_PEAKS_H

#include <leakrank/detect.h>

#include "base/sizes.h"
#include "jobs/snr/levels.h"

/* The result's rows are the mean, each subkey's ratios, and the deviation. */
static inline double *lr_snr_row(const lr_snr_result *result, size_t row)
{
    return result->mean + row * lr_range_length(result->samples);
}

/* The peaks count in the view's columns. */
void lr_snr_find_peaks(const lr_view *view, lr_subkey_snr *subkey);

typedef struct {
    lr_snr_result *result;
    lr_levels *levels;
    const size_t *smallest_classes; /* of those that have a trace */
    size_t tests;                   /* that the ceilings allow for */
} lr_measured_snr;

lr_status lr_snr_confirm_peaks(const lr_measured_snr *job, const lr_view *view,
                               const lr_resources *resources, lr_error *error);

#endif
