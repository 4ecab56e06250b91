/* A job's tree as Python's values. The package makes its result classes from those. */
#include "binding.h"

#include <leakrank/report.h>

#include <jansson.h>

typedef struct {
    lr_job_result result;
    lr_tree *tree;
} kept_result;

static void free_kept(kept_result *kept)
{
    lr_tree_free(kept->tree);
    lr_job_result_free(&kept->result);
    free(kept);
}

static void free_capsule(PyObject *capsule)
{
    free_kept(PyCapsule_GetPointer(capsule, "kept_result"));
}

/* These are for saved files alone, and their arrays may be large. */
static bool is_left_out(const char *name)
{
    return strcmp(name, "_data_table") == 0 || strcmp(name, "_curve_table") == 0;
}

static PyObject *build_node(json_t *node)
{
    lr_array_view array;
    double number;
    if (json_is_string(node)) {
        return build_text(json_string_value(node));
    }
    if (json_is_integer(node)) {
        return PyLong_FromLongLong(json_integer_value(node));
    }
    if (lr_node_number(node, &number)) {
        return PyFloat_FromDouble(number);
    }
    if (lr_node_array(node, &array)) {
        return build_array(array);
    }
    if (json_is_array(node)) {
        PyObject *list = PyList_New(0);
        for (size_t i = 0; list && i < json_array_size(node); i++) {
            append(&list, build_node(json_array_get(node, i)));
        }
        return list;
    }
    if (!json_is_object(node)) {
        return OR_NONE(json_is_boolean(node), PyBool_FromLong(json_is_true(node)));
    }
    PyObject *members = PyDict_New();
    const char *name;
    json_t *child;
    json_object_foreach(node, name, child)
    {
        if (members && !is_left_out(name)) {
            PyObject *value = build_node(child);
            if (!value || PyDict_SetItemString(members, name, value) < 0) {
                Py_CLEAR(members);
            }
            Py_XDECREF(value);
        }
    }
    return members;
}

/* `form` is "json", "html" or "html with key". */
static PyObject *write_form(PyObject *capsule, PyObject *arguments)
{
    const char *form;
    if (!PyArg_ParseTuple(arguments, "s", &form)) {
        return NULL;
    }
    const lr_tree *tree = ((kept_result *)PyCapsule_GetPointer(capsule, "kept_result"))->tree;
    const lr_report_options options = {.show_key = strcmp(form, "html with key") == 0};
    char *text = NULL;
    size_t size;
    FILE *stream = open_memstream(&text, &size);
    if (!stream) {
        return PyErr_NoMemory();
    }
    library_call call = {0};
    bool ok = RUN(&call, strcmp(form, "json") == 0
                             ? lr_tree_write_json(tree, stream, &call.error)
                             : lr_report_write(tree, &options, stream, &call.error));
    bool written = !ferror(stream);
    written &= fclose(stream) == 0;
    PyObject *built = !ok ? NULL : written ? build_text(text) : PyErr_NoMemory();
    free(text);
    return call_release(&call, built);
}

PyObject *build_result(const lr_settings *settings, lr_job_result *result, const lr_notes *notes,
                       const char *const *warnings)
{
    static PyMethodDef writer = {"write", write_form, METH_VARARGS, NULL};
    kept_result *kept = malloc(sizeof *kept);
    if (!kept) {
        lr_job_result_free(result);
        return PyErr_NoMemory();
    }
    kept->result = *result;
    kept->tree = NULL;
    lr_error error;
    bool ok = succeeded(lr_job_tree(settings, &kept->result, &kept->tree, &error), &error) &&
              (!notes || succeeded(lr_tree_add_notes(kept->tree, notes, &error), &error));
    for (; ok && warnings && *warnings; warnings++) {
        lr_notes one = {1, {{.is_warning = true}}};
        snprintf(one.items->text, sizeof one.items->text, "%s", *warnings);
        ok = succeeded(lr_tree_add_notes(kept->tree, &one, &error), &error);
    }
    PyObject *capsule = ok ? PyCapsule_New(kept, "kept_result", free_capsule) : NULL;
    if (!capsule) {
        free_kept(kept);
        return NULL;
    }
    PyObject *values = build_node(lr_tree_root(kept->tree));
    PyObject *built =
        values ? Py_BuildValue("NN", values, PyCFunction_New(&writer, capsule)) : NULL;
    Py_DECREF(capsule);
    return built;
}
