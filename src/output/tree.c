#include "output/tree.h"

#include "base/error.h"
#include "base/sizes.h"
#include "output/members.h"

#include <locale.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static void discard(json_t **node)
{
    json_decref(*node);
    *node = NULL;
}

void lr_node_put(json_t **object, const char *name, json_t *value)
{
    if (json_object_set_new(*object, name, value) != 0) {
        discard(object);
    }
}

void lr_node_push(json_t **list, json_t *value)
{
    if (json_array_append_new(*list, value) != 0) {
        discard(list);
    }
}

json_t *lr_same_node(json_t *node)
{
    return node;
}

json_t *lr_boolean_node(bool value)
{
    return json_boolean(value);
}

json_t *lr_count_node(size_t count)
{
    return json_integer((json_int_t)count);
}

json_t *lr_counts_node(const size_t *counts, size_t length)
{
    json_t *list = json_array();
    for (size_t i = 0; i < length; i++) {
        LR_PUSH(&list, counts[i]);
    }
    return list;
}

json_t *lr_text_node(const char *text)
{
    return text ? json_string_nocheck(text) : json_null();
}

const char *lr_node_text(const json_t *object, const char *name)
{
    const char *text = json_string_value(json_object_get(object, name));
    return text ? text : "";
}

json_t *lr_number_node(double value)
{
    const char *word = value > 0 ? "inf" : value < 0 ? "-inf" : "nan";
    return isfinite(value) ? json_real(value) : json_pack("{sn ss}", "_json", "_number", word);
}

bool lr_node_number(const json_t *node, double *number)
{
    const char *word = lr_node_text(node, "_number");
    *number = *word ? strtod(word, NULL) : json_number_value(node);
    return *word || json_is_number(node);
}

/* An array may fill half of the memory limit, so the node holds only the bytes of the view. */
json_t *lr_array_node(lr_array_view array)
{
    if (!array.data) {
        return json_null();
    }
    return json_pack("{so}", "_view", json_stringn_nocheck((const char *)&array, sizeof array));
}

json_t *lr_vector_node(const double *values, size_t length)
{
    return lr_array_node((lr_array_view){values, LR_F64, {length}, 1});
}

bool lr_node_array(const json_t *node, lr_array_view *array)
{
    const char *view = json_string_value(json_object_get(node, "_view"));
    if (view) {
        memcpy(array, view, sizeof *array);
    }
    return view != NULL;
}

lr_status lr_enter_c_locale(locale_t *previous, lr_error *error)
{
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!plain) {
        return LR_OUT_OF_MEMORY(error);
    }
    *previous = uselocale(plain);
    return LR_OK;
}

void lr_leave_c_locale(locale_t previous)
{
    freelocale(uselocale(previous));
}

lr_status lr_tree_create(const lr_job_output *job, const void *result, const void *options,
                         lr_tree **tree, lr_error *error)
{
    locale_t previous;
    LR_TRY(lr_enter_c_locale(&previous, error));
    json_t *root = json_pack("{s[] s{}}", "_notes", "_settings");
    job->fill(&root, result, options);
    lr_leave_c_locale(previous);
    *tree = root ? malloc(sizeof **tree) : NULL;
    if (!*tree) {
        json_decref(root);
        return LR_OUT_OF_MEMORY(error);
    }
    **tree = (lr_tree){job, result, root};
    return LR_OK;
}

static lr_status tree_of_job(const lr_settings *settings, const lr_job_result *result,
                             lr_tree **tree, lr_error *error)
{
    switch (result->job) {
    case LR_JOB_ATTACK: return lr_attack_tree(&result->attack, &settings->attack, tree, error);
    case LR_JOB_TTEST: return lr_ttest_tree(&result->ttest, &settings->ttest, tree, error);
    case LR_JOB_SNR: return lr_snr_tree(&result->snr, &settings->snr, tree, error);
    case LR_JOB_COMPARE:
        return lr_compare_tree(&result->comparison, &settings->compare, tree, error);
    case LR_JOB_INFO: return lr_info_tree(&result->info, tree, error);
    case LR_JOB_CONVERT: return lr_convert_tree(&result->conversion, tree, error);
    case LR_JOB_SIMULATE: return lr_simulate_tree(&result->simulated, tree, error);
    case LR_JOB_RANK: return lr_rank_tree(&result->ranking, tree, error);
    case LR_JOB_ENUMERATE:
        return lr_enumerate_tree(&result->enumeration, &settings->enumerate, tree, error);
    default: return LR_FAIL(error, LR_BAD_ARGUMENT, "%s has no result", lr_job_name(result->job));
    }
}

lr_status lr_tree_add_evaluation(lr_tree *tree, const lr_evaluation *evaluation, lr_error *error)
{
    const char *const fields[][2] = {{"device", evaluation->device},
                                     {"setup", evaluation->setup},
                                     {"operator", evaluation->operator_name}};
    for (size_t i = 0; i < LR_COUNT_OF(fields); i++) {
        if (fields[i][1] &&
            json_object_set_new(tree->root, fields[i][0], lr_text_node(fields[i][1])) != 0) {
            return LR_OUT_OF_MEMORY(error);
        }
    }
    return LR_OK;
}

lr_status lr_job_tree(const lr_settings *settings, const lr_job_result *result, lr_tree **tree,
                      lr_error *error)
{
    LR_TRY(tree_of_job(settings, result, tree, error));
    json_t *options = json_string_nocheck(lr_settings_describe(settings).text);
    if (json_object_set_new(json_object_get((*tree)->root, "_settings"), "Options", options) != 0 ||
        lr_tree_add_evaluation(*tree, &settings->evaluation, error) != LR_OK) {
        lr_tree_free(*tree);
        return LR_OUT_OF_MEMORY(error);
    }
    return LR_OK;
}

void lr_tree_free(lr_tree *tree)
{
    if (tree) {
        json_decref(tree->root);
        free(tree);
    }
}

json_t *lr_tree_root(const lr_tree *tree)
{
    return tree->root;
}

lr_status lr_tree_add_note(lr_tree *tree, const lr_note *note, lr_error *error)
{
    json_t *notes = json_object_get(tree->root, "_notes");
    for (size_t i = 0; i < json_array_size(notes); i++) {
        if (strcmp(lr_node_text(json_array_get(notes, i), "text"), note->text) == 0) {
            return LR_OK;
        }
    }
    return json_array_append_new(notes, lr_note_node(note)) == 0 ? LR_OK : LR_OUT_OF_MEMORY(error);
}

lr_status lr_tree_add_notes(lr_tree *tree, const lr_notes *notes, lr_error *error)
{
    for (size_t i = 0; i < notes->count; i++) {
        LR_TRY(lr_tree_add_note(tree, &notes->items[i], error));
    }
    return LR_OK;
}

lr_status lr_tree_write_summary(const lr_tree *tree, FILE *stream, lr_error *error)
{
    locale_t previous;
    LR_TRY(lr_enter_c_locale(&previous, error));
    tree->job->summarise(tree, stream);
    lr_leave_c_locale(previous);
    return LR_OK;
}

/* JSON must be UTF-8. In text that is not, each byte beyond ASCII becomes a question mark. */
static json_t *valid_text(const char *text)
{
    json_t *valid = json_string(text);
    char *copy = valid ? NULL : strdup(text);
    if (copy) {
        for (char *byte = copy; *byte; byte++) {
            *byte = (char)((unsigned char)*byte < 0x80 ? *byte : '?');
        }
        valid = json_string(copy);
        free(copy);
    }
    return valid;
}

static json_t *json_part(json_t *node)
{
    json_t *stand_in = json_object_get(node, "_json");
    node = stand_in ? stand_in : node;
    json_t *part, *child;
    if (json_is_object(node)) {
        const char *name;
        part = json_object();
        json_object_foreach(node, name, child)
        {
            if (*name != '_') {
                LR_PUT(&part, name, json_part(child));
            }
        }
    } else if (json_is_array(node)) {
        part = json_array();
        for (size_t i = 0; i < json_array_size(node); i++) {
            LR_PUSH(&part, json_part(json_array_get(node, i)));
        }
    } else {
        part = json_is_string(node) ? valid_text(json_string_value(node)) : json_incref(node);
    }
    return part;
}

lr_status lr_tree_write_json(const lr_tree *tree, FILE *stream, lr_error *error)
{
    locale_t previous;
    LR_TRY(lr_enter_c_locale(&previous, error));
    json_t *part = json_part(tree->root);
    char *text = json_dumps(part, 0);
    json_decref(part);
    lr_leave_c_locale(previous);
    if (!text) {
        return LR_OUT_OF_MEMORY(error);
    }
    fprintf(stream, "%s\n", text);
    free(text);
    return LR_OK;
}
