/* The gate --require-bits. */
#ifndef CLI_ATTACK_GATE_H
#define CLI_ATTACK_GATE_H

#include "subject.h"
#include "verdict_output.h"

#include <leakrank/attack.h>

typedef struct {
    double bits; /* negative without a gate */
    bool allow_no_leak;
} gate_settings;

/* What was attacked, how, and with what outcome. */
typedef struct {
    const set_subject *subject;
    const lr_attack_options *options;
    const lr_attack_result *result;
    const lr_sentence *table_doubt;
} attack_run;

/* Fails the call's gate unless the attack shows that the bits are left. It may attack again, so
 * every member of a team must call it. */
lr_status attack_gate_check(const invocation *call, gate_settings gate, const attack_run *run,
                            lr_error *error);

#endif
