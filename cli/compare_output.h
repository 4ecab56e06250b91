/* A comparison as JSON, and as a table for a person. */
#ifndef CLI_COMPARE_OUTPUT_H
#define CLI_COMPARE_OUTPUT_H

#include "json.h"

#include <leakrank/compare.h>

typedef struct {
    const char *scenario; /* NULL for a set */
    double noise;
    const char *target, *model;
} compare_subject;

json_t *compare_json(const lr_comparison *result, const compare_subject *subject);
void compare_print_table(const lr_comparison *result, const compare_subject *subject);

#endif
