/* The gate --require-bits. */
#ifndef CLI_ATTACK_GATE_H
#define CLI_ATTACK_GATE_H

#include "rank_doubts.h"
#include "subject.h"

#include <leakrank/attack.h>

/* Why the attack on `traces` does not show that `bits` are left; empty if it does. */
sentence attack_gate_fault(const lr_attack_result *attack, const set_subject *attacked,
                           lr_range traces, const sentence *table_doubt, double bits);

#endif
