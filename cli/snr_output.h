/* Signal-to-noise ratios, for a person and for a script. */
#ifndef CLI_SNR_OUTPUT_H
#define CLI_SNR_OUTPUT_H

#include "subject.h"
#include "verdict_output.h"

#include <leakrank/detect.h>

#include <jansson.h>

void snr_print_summary(const lr_snr_result *result, const set_subject *measured);
json_t *snr_json(const lr_snr_result *result, const set_subject *measured);

#endif
