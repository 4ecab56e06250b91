/* In hardware the subkeys leak at the same time, so each is noise to the others. Once their guesses
 * have probabilities, the leakage that those predict can be subtracted. */
#ifndef LR_ATTACKS_TEMPLATE_INTERFERENCE_H
#define LR_ATTACKS_TEMPLATE_INTERFERENCE_H

#include "attacks/template/match.h"

/* Refines the scores of lr_templates_match(). It changes only those of subkeys whose templates see
 * the others' leakage in the profile. */
lr_status lr_interference_subtract(const lr_scoring_job *job, lr_profile *profile,
                                   const lr_points *points, const lr_point_moments *moments,
                                   const lr_template *templates, lr_scores *scores,
                                   lr_error *error);

#endif
