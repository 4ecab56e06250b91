/* The password commands' JSON. A value that could not be built is NULL, and makes whatever it is
 * added to NULL, so one check when printing is enough. Each function takes over the values that it
 * is given. */
#ifndef CLI_JSON_H
#define CLI_JSON_H

#include <leakrank/base.h>

#include <jansson.h>

/* null if the value is not finite, which JSON cannot say. */
json_t *json_of_number(double value);
json_t *json_of_count(size_t count);

void json_put(json_t **object, const char *name, json_t *value);
void json_push(json_t **array, json_t *value);

/* As one line on standard output. */
lr_status json_print(json_t *value, lr_error *error);

#endif
