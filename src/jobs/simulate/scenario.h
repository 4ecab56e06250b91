/* What a simulated device leaks. To add a scenario, add a row in scenarios.c. */
#ifndef LR_JOBS_SIMULATE_SCENARIO_H
#define LR_JOBS_SIMULATE_SCENARIO_H

#include <leakrank/simulate.h>

#include "attacks/ml.h"
#include "base/random.h"
#include "targets/target.h"

typedef struct lr_scenario lr_scenario;

/* A device with its key. */
typedef struct {
    const lr_scenario *scenario;
    const lr_intermediate *intermediate;
    double model[LR_MAX_VALUES]; /* of each intermediate value */
    lr_law law;
    size_t samples; /* of a whole trace */
    lr_key key;
    uint8_t subkeys[LR_SUBKEYS_AT_ONCE];
    double sign; /* 1 or -1: which way round a hardware device's probe is */
} lr_device;

/* The intermediate value that the target predicts, under the true key. */
unsigned lr_device_value(const lr_device *device, const uint8_t *text, size_t subkey);

/* Writes the samples `part` of the trace of one text: the one that the target reads. `random` is
 * the trace's own, and a sample must not depend on `part`. */
typedef void lr_leakage(const lr_device *device, const uint8_t *text, lr_random random,
                        lr_range part, float *out);

/* Each subkey follows the device's law at a sample of its own; the other samples are its noise. */
lr_leakage lr_leak_in_turn;

/* These take only the deviation from the law. */
lr_leakage lr_leak_at_once, lr_leak_in_shares, lr_leak_delayed;

struct lr_scenario {
    const char *name;
    const char *target, *model, *bins;
    size_t samples;
    lr_leakage *leak;
    lr_law (*law)(double noise); /* of one subkey at one sample */
    /* Above 0 where no sample leaks one subkey alone. The law then gives only the noise, and all
     * subkeys leak in any trace of at least so many samples. */
    size_t whole_key_samples;
    unsigned order; /* of the attack that fits */
};

lr_status lr_scenario_find(const char *name, const lr_scenario **scenario, lr_error *error);

#endif
