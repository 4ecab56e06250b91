/* What may be said of an attack's result. The summary and the JSON both take it from here. */
#ifndef CLI_ATTACK_FINDINGS_H
#define CLI_ATTACK_FINDINGS_H

#include "rank_doubts.h"
#include "values.h"

#include <leakrank/attack.h>

/* The subkeys whose best guess is tied. */
index_list tied_subkeys(const lr_distinguisher_result *result);

/* Whether every true subkey is the best guess, and alone in that. */
bool is_recovered(const lr_attack_result *attack, const lr_distinguisher_result *result);

/* The subkeys for which the traces clearly favour another value than the key's. */
index_list contradicted_subkeys(const lr_attack_result *attack);

/* Whether the key is known, no attack ranks it better than chance, and none favours another. */
bool found_nothing(const lr_attack_result *attack);

/* Such as "subkeys 0, 3, 4". */
sentence name_subkeys(const index_list *subkeys);

/* Of a contradicted key, or of having found nothing. */
sentence attack_warning(const lr_attack_result *attack);

#endif
