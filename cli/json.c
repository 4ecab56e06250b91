#include "json.h"

#include "output.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

json_t *json_of_number(double value)
{
    return isfinite(value) ? json_real(value) : json_null();
}

json_t *json_of_count(size_t count)
{
    return json_integer((json_int_t)count);
}

static void discard(json_t **value)
{
    json_decref(*value);
    *value = NULL;
}

void json_put(json_t **object, const char *name, json_t *value)
{
    if (json_object_set_new(*object, name, value) != 0) {
        discard(object);
    }
}

void json_push(json_t **array, json_t *value)
{
    if (json_array_append_new(*array, value) != 0) {
        discard(array);
    }
}

lr_status json_print(json_t *value, lr_error *error)
{
    char *text = json_dumps(value, 0);
    json_decref(value);
    if (!text) {
        return FAIL(error, LR_NO_MEMORY, "cannot build the JSON result");
    }
    puts(text);
    free(text);
    return LR_OK;
}
