/* Builds a tree. A node that could not be made is NULL, and makes whatever it is added to NULL, so
 * one check at the end is enough. Each function takes over the nodes that it is given. */
#ifndef LR_OUTPUT_TREE_H
#define LR_OUTPUT_TREE_H

#include <leakrank/tree.h>

#include <jansson.h>

#include <locale.h>

/* How one job's result is shown. */
typedef struct {
    const char *name; /* of the command */
    void (*fill)(json_t **root, const void *result, const void *options);
    void (*summarise)(const lr_tree *tree, FILE *stream);
    const struct lr_page_kind *page; /* NULL if the job has no report */
} lr_job_output;

struct lr_tree {
    const lr_job_output *job;
    const void *result;
    json_t *root;
};

lr_status lr_tree_create(const lr_job_output *job, const void *result, const void *options,
                         lr_tree **tree, lr_error *error);

/* The node that suits the value's type. `int` is refused, since a comparison has that type: cast
 * it to bool. NULL text is null. */
/* clang-format off */
#define LR_NODE(value) _Generic((value),                                 \
    json_t *: lr_same_node, bool: lr_boolean_node, double: lr_number_node, \
    unsigned: json_integer, long: json_integer, unsigned long: lr_count_node, \
    char *: lr_text_node, const char *: lr_text_node)(value)
/* clang-format on */

#define LR_PUT(object, name, value) lr_node_put(object, name, LR_NODE(value))
#define LR_PUSH(list, value) lr_node_push(list, LR_NODE(value))

void lr_node_put(json_t **object, const char *name, json_t *value);
void lr_node_push(json_t **list, json_t *value);

json_t *lr_same_node(json_t *node);
json_t *lr_boolean_node(bool value);
json_t *lr_number_node(double value);
json_t *lr_count_node(size_t count);
json_t *lr_text_node(const char *text);
json_t *lr_counts_node(const size_t *counts, size_t length);

/* These keep the data, and give null if it is NULL. */
json_t *lr_array_node(lr_array_view array);
json_t *lr_vector_node(const double *values, size_t length);

lr_status lr_tree_add_note(lr_tree *tree, const lr_note *note, lr_error *error);

/* Between these two, the calling thread prints numbers with a point. */
lr_status lr_enter_c_locale(locale_t *previous, lr_error *error);
void lr_leave_c_locale(locale_t previous);

#endif
