/* What the t-test and the signal-to-noise ratio share. */
#ifndef LR_JOBS_DETECT_H
#define LR_JOBS_DETECT_H

#include "stages/stage.h"

/* For how many tests a candidate's threshold must allow, if it makes `own` itself. */
size_t lr_tests_counted(lr_views views, size_t own);

/* Replaces `series` rows of values for the view's samples with rows for the recorded samples. */
lr_status lr_spread_series(const lr_view *view, size_t series, const lr_resources *resources,
                           double **values, lr_error *error);

#endif
