/* Gaussian templates with a pooled covariance, learnt from the job's profile. */
#ifndef LR_ATTACKS_TEMPLATE_TEMPLATE_H
#define LR_ATTACKS_TEMPLATE_TEMPLATE_H

#include "attacks/job.h"

bool lr_template_applies(const lr_scoring_job *job);

/* Refuses a profile that is missing, or that does not fit the job. It reads nothing. */
lr_status lr_template_check(const lr_scoring_job *job, lr_error *error);

lr_own_scoring lr_template_score;

#endif
