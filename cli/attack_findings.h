/* The ties in an attack's result, for the summary and the JSON. */
#ifndef CLI_ATTACK_FINDINGS_H
#define CLI_ATTACK_FINDINGS_H

#include "values.h"
#include "verdict_output.h"

#include <leakrank/attack.h>

/* The subkeys whose best guess is tied. */
index_list tied_subkeys(const lr_distinguisher_result *result);

/* Such as "subkeys 0, 3, 4". */
lr_sentence name_subkeys(const index_list *subkeys);

#endif
