/* A t-test's result, for a person and for a script. */
#ifndef CLI_TTEST_OUTPUT_H
#define CLI_TTEST_OUTPUT_H

#include "verdict_output.h"

#include <leakrank/detect.h>

#include <jansson.h>

typedef struct {
    lr_ttest_result result;
    bool threshold_given;
    const char *labels;  /* the name of their source; NULL if each group is a set */
    const char *sets[2]; /* then, their names */
} ttest_outcome;

/* It starts in lower case, and has no full stop. */
lr_sentence ttest_threshold_reason(const ttest_outcome *outcome);

void ttest_print_summary(const ttest_outcome *outcome);
json_t *ttest_json(const ttest_outcome *outcome);

#endif
