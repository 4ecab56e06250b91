/* The gate --require-bits. */
#ifndef CLI_ATTACK_GATE_H
#define CLI_ATTACK_GATE_H

#include "subject.h"
#include "verdict_output.h"

#include <leakrank/attack.h>

/* Why the attack on `traces` does not show that `bits` are left; empty if it does. */
lr_sentence attack_gate_fault(const lr_attack_result *attack, const set_subject *attacked,
                              lr_range traces, const lr_sentence *table_doubt, double bits);

#endif
