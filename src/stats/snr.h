/* The signal-to-noise ratio: the variance of the class means over the variance within classes. */
#ifndef LR_STATS_SNR_H
#define LR_STATS_SNR_H

#include "stats/sums.h"

/* From sums whose classes are the traces' labels. Fills the accumulator's samples of
 * snr[partition * stride + sample] and of the mean trace and its deviation. */
lr_status lr_sums_snr(const lr_accumulator *sums, const lr_resources *resources, double *snr,
                      size_t stride, double *mean, double *deviation, lr_error *error);

#endif
