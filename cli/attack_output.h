/* An attack's result, for a person and for a script. */
#ifndef CLI_ATTACK_OUTPUT_H
#define CLI_ATTACK_OUTPUT_H

#include "subject.h"
#include "verdict_output.h"

#include <leakrank/attack.h>

#include <jansson.h>

void attack_print_summary(const lr_attack_result *attack, const set_subject *attacked,
                          const lr_verdict *verdict);
json_t *attack_json(const lr_attack_result *attack, const set_subject *attacked,
                    const lr_sentence *table_doubt);

#endif
