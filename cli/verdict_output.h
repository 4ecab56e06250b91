/* Prints verdicts and their warnings. */
#ifndef CLI_VERDICT_OUTPUT_H
#define CLI_VERDICT_OUTPUT_H

#include "output.h"

/* Under the verdict, or on standard error beside JSON. */
void print_warning(const lr_sentence *warning, bool json);

void verdict_print(const lr_verdict *verdict);

/* A warning on standard error for each line. */
void print_cautions(lr_sentence lines);

#endif
