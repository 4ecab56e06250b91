/* --require-bits: the rank must be high enough, and nothing may speak against trusting it. */
#ifndef LR_JOBS_ATTACK_GATE_H
#define LR_JOBS_ATTACK_GATE_H

#include "jobs/attack/setups.h"

lr_gate lr_attack_gate(const lr_attack_result *attack, const lr_attack_options *options,
                       const lr_setups *setups, bool key_disagrees);

#endif
