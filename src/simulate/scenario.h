/* What a simulated AES-128 device leaks. To add a scenario, add a row in simulate.c. */
#ifndef LR_SIMULATE_SCENARIO_H
#define LR_SIMULATE_SCENARIO_H

#include <leakrank/base.h>

#include "targets/aes.h"

typedef struct {
    const lr_aes_schedule *schedule;
    uint8_t plaintext[LR_AES_BLOCK];
    size_t samples; /* of the whole trace */
} lr_encryption;

/* Adds the signal to `out`, which holds the noise of the samples `part` of one trace. */
typedef void lr_leakage(const lr_encryption *encryption, lr_range part, float *out);

lr_leakage lr_leak_hamming_weights;

#endif
