/* Keeps a job's result for the library's HTML report. */
#include "binding.h"

#include <leakrank/report.h>

static void free_capsule(PyObject *capsule)
{
    lr_job_result *job = PyCapsule_GetPointer(capsule, "job_result");
    lr_job_result_free(job);
    free(job);
}

/* The <div> shows no setting, so any options do. */
static lr_status write_report(const lr_job_result *job, const lr_notes *notes,
                              const lr_report_options *options, FILE *stream, lr_error *error)
{
    lr_tree *tree = NULL;
    lr_settings settings;
    lr_settings_init(&settings, job->job);
    lr_status status = lr_job_tree(&settings, job, &tree, error);
    status = status == LR_OK ? lr_tree_add_notes(tree, notes, error) : status;
    status = status == LR_OK ? lr_report_write(tree, options, stream, error) : status;
    lr_tree_free(tree);
    return status;
}

static bool read_warnings(PyObject *texts, lr_notes *notes)
{
    for (Py_ssize_t i = 0; i < PyList_Size(texts) && i < LR_MAX_NOTES; i++) {
        const char *text;
        if (!PyArg_Parse(PyList_GetItem(texts, i), "s", &text)) {
            return false;
        }
        lr_note *note = &notes->items[notes->count++];
        note->is_warning = true;
        snprintf(note->text, sizeof note->text, "%s", text);
    }
    return true;
}

static PyObject *report(PyObject *capsule, PyObject *arguments)
{
    lr_notes notes = {0};
    lr_report_options options = {0};
    const char *warning;
    PyObject *warnings;
    int show_key;
    if (!PyArg_ParseTuple(arguments, "psO!", &show_key, &warning, &PyList_Type, &warnings) ||
        !read_warnings(warnings, &notes)) {
        return NULL;
    }
    options.show_key = show_key;
    const lr_job_result *job = PyCapsule_GetPointer(capsule, "job_result");
    char *text = NULL;
    size_t size;
    FILE *stream = open_memstream(&text, &size);
    if (!stream) {
        return PyErr_NoMemory();
    }
    library_call call = {0};
    bool ok = RUN(&call, write_report(job, &notes, &options, stream, &call.error));
    bool written = !ferror(stream);
    written &= fclose(stream) == 0;
    PyObject *html = !ok ? NULL : written ? build_text(text) : PyErr_NoMemory();
    free(text);
    return call_release(&call, html);
}

PyObject *build_reporter(lr_job_result *result)
{
    static PyMethodDef definition = {"report", report, METH_VARARGS, NULL};
    lr_job_result *kept = malloc(sizeof *kept);
    PyObject *capsule = kept ? PyCapsule_New(kept, "job_result", free_capsule) : PyErr_NoMemory();
    if (!kept || !capsule) {
        free(kept);
        lr_job_result_free(result);
        return NULL;
    }
    *kept = *result;
    PyObject *function = PyCFunction_New(&definition, capsule);
    Py_DECREF(capsule);
    return function;
}
