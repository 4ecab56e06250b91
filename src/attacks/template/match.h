/* The attacked traces' likelihood under each guess's templates. */
#ifndef LR_ATTACKS_TEMPLATE_MATCH_H
#define LR_ATTACKS_TEMPLATE_MATCH_H

#include "attacks/distinguisher.h"
#include "attacks/template/learn.h"

/* Fills the scores, and says whether the traces' level or spread is unlike the profile's.
 * `gain` is not 1 if the traces fit far better once they are divided by it. */
lr_status lr_templates_match(const lr_scoring_job *job, const lr_classes *classes,
                             const lr_points *points, const lr_template *templates,
                             lr_scores *scores, double *gain, lr_error *error);

/* The best guess's log-likelihood becomes 0, and the statistic is the posterior probability. */
void lr_templates_normalise(lr_scores *scores, size_t subkey, size_t sample);

/* For a sample in the profile's standard deviations. It keeps every sum finite. */
static inline double lr_template_clip(double value)
{
    const double limit = 1e9;
    return value > limit ? limit : value < -limit ? -limit : value;
}

#endif
