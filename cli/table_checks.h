/* A square table may have been saved transposed, and a table of bytes may hold leakages already.
 * Either slip gives a rank that is too high, so the other readings are tried. */
#ifndef CLI_TABLE_CHECKS_H
#define CLI_TABLE_CHECKS_H

#include "rank_doubts.h"
#include "subject.h"

#include <leakrank/attack.h>

/* Warns if CPA ranks the key far lower by another reading of the user's table. `attack` is the
 * result of `options`. */
lr_status check_table_reading(const set_subject *attacked, const lr_attack_options *options,
                              const lr_attack_result *attack, const lr_resources *resources,
                              sentence *warning, lr_error *error);

#endif
