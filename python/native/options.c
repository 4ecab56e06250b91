/* The library's table of options for Python, and Python's values as settings. */
#include "binding.h"

static PyObject *build_option(const lr_option *option)
{
    static const char *const forms[] = {
        [LR_FORM_FLAG] = "flag",     [LR_FORM_WHOLE] = "whole",   [LR_FORM_REAL] = "real",
        [LR_FORM_WORD] = "word",     [LR_FORM_CHOICE] = "choice", [LR_FORM_RULE] = "rule",
        [LR_FORM_WHOLES] = "wholes", [LR_FORM_RULES] = "rules",   [LR_FORM_RANGE] = "range",
        [LR_FORM_RANGES] = "ranges", [LR_FORM_BYTES] = "bytes",   [LR_FORM_DTYPE] = "dtype",
        [LR_FORM_PATH] = "path",     [LR_FORM_ARRAY] = "array",   [LR_FORM_KEY] = "key",
        [LR_FORM_TABLE] = "table",   [LR_FORM_SET] = "set",
    };
    const lr_option_type *type = option->type;
    PyObject *choices = PyList_New(0);
    for (size_t i = 0; type->form == LR_FORM_CHOICE && type->name(i); i++) {
        append(&choices, build_text(type->name(i)));
    }
    return Py_BuildValue("sssNsNN", option->name, option->keyword, forms[type->form], choices,
                         lr_option_help(option).text, PyBool_FromLong(option->required),
                         PyBool_FromLong(option->zero_is_default));
}

PyObject *build_option_table(void)
{
    PyObject *jobs = PyList_New(0);
    for (lr_job_id job = 0; jobs && job < LR_JOB_COUNT; job++) {
        PyObject *options = PyList_New(0);
        for (const lr_option *option = NULL; options && (option = lr_option_next(job, option));) {
            if (!option->command_only) {
                append(&options, build_option(option));
            }
        }
        append(&jobs, Py_BuildValue("sN", lr_job_name(job), options));
    }
    return jobs;
}

static bool read_operands(library_call *call, PyObject *operands, lr_settings *settings)
{
    if (!PyTuple_Check(operands)) {
        return read_set(call, operands, &settings->set.open);
    }
    settings->operand_count = (size_t)PyTuple_Size(operands);
    const char **names = call_allocate(call, settings->operand_count, sizeof *names);
    settings->operands = names;
    bool ok = names != NULL;
    for (size_t i = 0; ok && i < settings->operand_count; i++) {
        ok = PyArg_Parse(PyTuple_GetItem(operands, (Py_ssize_t)i), "y", &names[i]);
    }
    return ok;
}

static bool read_option(library_call *call, PyObject *key, PyObject *value, lr_settings *settings)
{
    const char *name = PyUnicode_AsUTF8AndSize(key, NULL);
    const lr_option *option = name ? lr_option_find(settings->job, name) : NULL;
    char *text;
    if (option && PyBytes_Check(value)) {
        return PyBytes_AsStringAndSize(value, &text, NULL) == 0 &&
               succeeded(lr_settings_set(settings, option, text, &call->error), &call->error);
    }
    switch (option ? option->type->form : LR_FORM_FLAG) {
    case LR_FORM_ARRAY:
    case LR_FORM_KEY:
    case LR_FORM_TABLE:
        return read_source(call, value, &((lr_input *)lr_settings_give(settings, option))->source);
    case LR_FORM_SET:
        return read_set(call, value, &((lr_set_input *)lr_settings_give(settings, option))->open);
    default: PyErr_Format(PyExc_TypeError, "no option %R takes such a value", key); return false;
    }
}

lr_settings *read_settings(library_call *call, lr_job_id job, PyObject *operands, PyObject *options)
{
    lr_settings *settings = call_allocate(call, 1, sizeof *settings);
    if (!settings) {
        return NULL;
    }
    lr_settings_init(settings, job);
    bool ok = !operands || read_operands(call, operands, settings);
    PyObject *key, *value;
    for (Py_ssize_t at = 0; ok && PyDict_Next(options, &at, &key, &value);) {
        ok = read_option(call, key, value, settings);
    }
    call_watch(call, &settings->resources);
    call->resources = settings->resources;
    return ok && succeeded(lr_settings_check(settings, &call->error), &call->error) ? settings
                                                                                    : NULL;
}
