/* Each sample's variance, for a job whose own accumulators do not tell. */
#ifndef LR_JOBS_VARIANCES_H
#define LR_JOBS_VARIANCES_H

#include <leakrank/signal.h>

/* Free them even if this fails. */
lr_status lr_measure_variances(const lr_signal_view *view, const lr_resources *resources,
                               double **variances, lr_error *error);

/* Gives each member of a team the variances that the others collected, where it has zeros. */
lr_status lr_pool_variances(const lr_resources *resources, double *variances, size_t count,
                            lr_error *error);

#endif
