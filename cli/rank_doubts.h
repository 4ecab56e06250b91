/* Reasons to distrust a high rank, as `attack` and `rank` both judge and word them. */
#ifndef CLI_RANK_DOUBTS_H
#define CLI_RANK_DOUBTS_H

#include "output.h"

/* Under the verdict, or on standard error beside JSON. */
void print_warning(const sentence *warning, bool json);

void verdict_print(const lr_verdict *verdict);

/* A warning on standard error for each line. */
void print_cautions(sentence lines);

#endif
