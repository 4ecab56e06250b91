/* The other built-in targets, which the ratio tries unless the user names one. */
#ifndef LR_JOBS_SNR_RIVALS_H
#define LR_JOBS_SNR_RIVALS_H

#include <leakrank/detect.h>

#include "jobs/attack/setups.h"

/* Those of the attack's set-ups that are of the order asked for. They start as zeros; free them
 * even if this fails. */
lr_status lr_snr_setups(const lr_set *set, const lr_target *asked, const lr_snr_options *options,
                        lr_setups *setups, lr_error *error);

/* A survey for lr_search, after which at most one rival is worth a run. */
lr_status lr_snr_survey(const lr_key *key, const lr_look *look, lr_prospect *prospects,
                        lr_error *error);

/* Adds a warning if the survey showed a leak that no ratio does. */
void lr_snr_note_survey(lr_snr_result *result);

#endif
