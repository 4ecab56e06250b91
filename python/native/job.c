/* Runs a job on a trace set. */
#include "binding.h"

/* A list of bytes, as the texts up to a NULL. */
static bool read_words(library_call *call, PyObject *list, const char *const **out)
{
    Py_ssize_t count = PyList_Size(list);
    const char **words = call_allocate(call, (size_t)count + 1, sizeof *words);
    *out = words;
    bool ok = words != NULL;
    for (Py_ssize_t i = 0; ok && i < count; i++) {
        ok = PyArg_Parse(PyList_GetItem(list, i), "y", &words[i]);
    }
    return ok;
}

/* From the job's index in the table of options. `words` are for lr_info_options. `warnings` are
 * those that the sets gave when they were opened, which join the job's notes. */
static PyObject *run(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    library_call call = {0};
    unsigned job;
    PyObject *operands, *options, *words, *warnings;
    if (!PyArg_ParseTuple(arguments, "O&OOO!O!", to_unsigned, &job, &operands, &options,
                          &PyList_Type, &words, &PyList_Type, &warnings)) {
        return NULL;
    }
    if (job >= LR_JOB_COUNT) {
        return PyErr_Format(PyExc_ValueError, "there is no job %u", job);
    }
    lr_settings *settings = read_settings(&call, job, operands, options);
    lr_inputs *inputs = settings ? call_allocate(&call, 1, sizeof *inputs) : NULL;
    lr_job_result result;
    const char *const *earlier;
    bool ok = inputs && read_words(&call, words, &settings->info.words) &&
              read_words(&call, warnings, &earlier) &&
              RUN(&call, lr_inputs_open(settings, inputs, &call.error)) &&
              RUN(&call, lr_job_run(settings, inputs, &result, &call.error));
    PyObject *built = ok ? build_result(settings, &result, &inputs->notes, earlier) : NULL;
    lr_inputs_close(inputs);
    return call_release(&call, built);
}

PyMethodDef job_functions[] = {{"run", run, METH_VARARGS, NULL}, {0}};
