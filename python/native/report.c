/* Keeps a job's result for the library's HTML report. */
#include "binding.h"

#include <leakrank/report.h>

static void free_result(job_result *job)
{
    switch (job->kind) {
    case ATTACK: lr_attack_result_free(&job->attack); break;
    case TTEST: lr_ttest_result_free(&job->ttest); break;
    case SNR: lr_snr_result_free(&job->snr); break;
    case COMPARISON: lr_comparison_free(&job->comparison);
    }
}

static void free_capsule(PyObject *capsule)
{
    job_result *job = PyCapsule_GetPointer(capsule, "job_result");
    free_result(job);
    free(job);
}

static lr_status write_report(const job_result *job, const lr_report_options *options, FILE *stream,
                              lr_error *error)
{
    switch (job->kind) {
    case ATTACK: return lr_attack_report(&job->attack, options, stream, error);
    case TTEST: return lr_ttest_report(&job->ttest, options, stream, error);
    case SNR: return lr_snr_report(&job->snr, options, stream, error);
    default: return lr_compare_report(&job->comparison, options, stream, error);
    }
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
    lr_report_options options = {.notes = &notes};
    PyObject *warnings;
    int show_key;
    if (!PyArg_ParseTuple(arguments, "psO!", &show_key, &options.doubt, &PyList_Type, &warnings) ||
        !read_warnings(warnings, &notes)) {
        return NULL;
    }
    options.show_key = show_key;
    const job_result *job = PyCapsule_GetPointer(capsule, "job_result");
    char *text = NULL;
    size_t size;
    FILE *stream = open_memstream(&text, &size);
    if (!stream) {
        return PyErr_NoMemory();
    }
    library_call call = {0};
    bool ok = RUN(&call, write_report(job, &options, stream, &call.error));
    bool written = !ferror(stream);
    written &= fclose(stream) == 0;
    PyObject *html = !ok ? NULL : written ? build_text(text) : PyErr_NoMemory();
    free(text);
    return call_release(&call, html);
}

PyObject *build_reporter(job_result *result)
{
    static PyMethodDef definition = {"report", report, METH_VARARGS, NULL};
    job_result *kept = malloc(sizeof *kept);
    PyObject *capsule = kept ? PyCapsule_New(kept, "job_result", free_capsule) : PyErr_NoMemory();
    if (!kept || !capsule) {
        free(kept);
        free_result(result);
        return NULL;
    }
    *kept = *result;
    PyObject *function = PyCFunction_New(&definition, capsule);
    Py_DECREF(capsule);
    return function;
}
