/* A survey correlates the samples with what one known key predicts. That is one guess a subkey
 * instead of all, and one matrix product serves every target at once. It tells which candidates are
 * worth an attack, and shows a leak long before an attack can use it. It gives no score. */
#ifndef LR_ATTACKS_SURVEY_H
#define LR_ATTACKS_SURVEY_H

#include "targets/target.h"

typedef struct {
    const lr_target *target;
    lr_source *texts;
    size_t subkeys[LR_SUBKEYS_AT_ONCE];
    /* Also look for what only LRA or MIA would find: each bit of the value, and the square of the
     * model. That takes ten times as long. */
    bool beyond_model;

    /* The results are in bits, and count every sample as a test. The first is of the model alone:
     * of each subkey's peak as in software, or of the peak for their sum as in hardware. Under
     * random texts it holds whatever the noise, by Hoeffding's bound, as a weight is a sum of
     * independent bits. The second is of all that was looked for, and heavy tails can inflate it.
     */
    double evidence, promise;
    size_t sample; /* where the model fits best */
} lr_surveyed;

/* The predictions that it correlates with each sample. */
size_t lr_survey_width(const lr_surveyed *items, size_t count);

/* A team shares out the samples, and all get the same peaks. */
lr_status lr_survey(lr_source *traces, lr_range rows, lr_range samples, lr_surveyed *items,
                    size_t count, const lr_resources *resources, lr_error *error);

#endif
