/* The t-test's pairs of samples: which are tested, and against what threshold. */
#ifndef LR_JOBS_TTEST_PAIRS_H
#define LR_JOBS_TTEST_PAIRS_H

#include <leakrank/detect.h>

#include "stages/stage.h"
#include "stats/moments.h"

/* Fills `result->pairs` for one candidate, and raises `*evidence` to theirs. `centrings` are of the
 * view's samples. */
lr_status lr_test_pairs(lr_views views, const lr_ttest_options *options,
                        const lr_centring *centrings, const lr_resources *resources,
                        lr_ttest_result *result, double *evidence, lr_error *error);

#endif
