/* The ceiling of a signal-to-noise ratio takes each class's mean to be normal. A glitch or two in a
 * small class moves it much further, and would pass for a leak. */
#ifndef LR_EVALUATE_LONG_TAILS_H
#define LR_EVALUATE_LONG_TAILS_H

#include "evaluate/preprocessed.h"

#include <leakrank/detect.h>

/* Where the sample's own long tails explain a ratio above its ceiling, lowers it to the one that
 * normal noise would give as often. `classes` has a byte for each trace and subkey. Reads nothing
 * for a clean set. The peaks must be found before, and again if `*lowered` is set. */
lr_status lr_allow_for_long_tails(const lr_attempt *attempt, lr_source *classes,
                                  const lr_resources *resources, lr_snr_result *result,
                                  bool *lowered, lr_error *error);

#endif
