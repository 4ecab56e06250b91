/* JSON results. A value that could not be built is NULL, and makes whatever it is added to NULL, so
 * one check when printing is enough. Each function takes over the values that it is given. */
#ifndef CLI_JSON_H
#define CLI_JSON_H

#include <leakrank/inspect.h>
#include <leakrank/rank.h>

#include <jansson.h>

/* null if the value is not finite, which JSON cannot say. */
json_t *json_of_number(double value);
json_t *json_of_count(size_t count);
json_t *json_of_hex(const uint8_t *bytes, size_t size);
json_t *json_of_findings(const lr_findings *findings);
json_t *json_of_bounds(const lr_rank_bounds *bounds);

void json_put(json_t **object, const char *name, json_t *value);
void json_push(json_t **array, json_t *value);

/* As one line on standard output. */
lr_status json_print(json_t *value, lr_error *error);

#endif
