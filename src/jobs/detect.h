/* What the t-test and the signal-to-noise ratio share. */
#ifndef LR_JOBS_DETECT_H
#define LR_JOBS_DETECT_H

#include "stages/stage.h"

/* For how many tests a candidate's threshold must allow, if it makes `own` itself. */
size_t lr_tests_counted(lr_views views, size_t own);

/* The recorded sample in use that is nearest to one of the view's. */
size_t lr_nearest_recorded(const lr_view *view, size_t column);

/* Replaces `series` rows of values for the view's samples with rows for the recorded samples. Where
 * several fall on one, as at the ends of a recovered clock, the greatest in size stays, so that no
 * peak is lost. */
lr_status lr_spread_series(const lr_view *view, size_t series, const lr_resources *resources,
                           double **values, lr_error *error);

#endif
