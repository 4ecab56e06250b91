/* Signal-to-noise ratios, for a person and for a script. */
#ifndef CLI_SNR_OUTPUT_H
#define CLI_SNR_OUTPUT_H

#include "rank_doubts.h"
#include "subject.h"

#include <leakrank/detect.h>

#include <jansson.h>

/* The ratio at one of a subkey's peaks; peak 0 is the highest. */
double snr_at_peak(const lr_snr_result *result, const lr_subkey_snr *subkey, size_t peak);

/* Starts in lower case, and has no full stop. */
sentence snr_verdict(const lr_snr_result *result);

void snr_print_summary(const lr_snr_result *result, const set_subject *measured);
json_t *snr_json(const lr_snr_result *result, const set_subject *measured);

#endif
