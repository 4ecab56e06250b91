/* A t-test's result, for a person and for a script. */
#ifndef CLI_TTEST_OUTPUT_H
#define CLI_TTEST_OUTPUT_H

#include "rank_doubts.h"

#include <leakrank/detect.h>

#include <jansson.h>

typedef struct {
    lr_ttest_result result;
    bool threshold_given;
    const char *labels;  /* the name of their source; NULL if each group is a set */
    const char *sets[2]; /* then, their names */
} ttest_outcome;

/* The lowest order that leaks; 0 if none does. */
unsigned ttest_leaking_order(const lr_ttest_result *result);

/* These start in lower case, and have no full stop. The warning is empty unless a quiet result
 * means nothing. */
sentence ttest_verdict(const lr_ttest_result *result);
sentence ttest_threshold_reason(const ttest_outcome *outcome);
sentence ttest_warning(const lr_ttest_result *result);

void ttest_print_summary(const ttest_outcome *outcome);
json_t *ttest_json(const ttest_outcome *outcome);

#endif
