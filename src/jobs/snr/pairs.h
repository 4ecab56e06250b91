/* The ratios of products of samples, told in recorded samples. */
#ifndef LR_JOBS_SNR_PAIRS_H
#define LR_JOBS_SNR_PAIRS_H

#include <leakrank/detect.h>

#include "stages/view.h"

/* The columns of a view of products from `column` on that have the same first sample. */
lr_range lr_pairs_of_one_sample(const lr_view *view, size_t column);

/* Replaces the result's rows, which are of the view's products, with rows for its inner view: the
 * mean trace, and for each subkey the highest ratio of each sample's pairs. */
lr_status lr_fold_pairs(const lr_view *view, const lr_resources *resources, lr_snr_result *result,
                        lr_error *error);

#endif
