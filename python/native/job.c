/* Runs a job on a trace set. */
#include "binding.h"

static PyObject *build_result(lr_job_result *result)
{
    switch (result->job) {
    case LR_JOB_ATTACK: return build_attack(result);
    case LR_JOB_TTEST: return build_ttest(result);
    case LR_JOB_SNR: return build_snr(result);
    default: return build_comparison(result);
    }
}

static const lr_notes *notes_of(const lr_job_result *result)
{
    static const lr_notes none;
    switch (result->job) {
    case LR_JOB_ATTACK: return &result->attack.notes;
    case LR_JOB_SNR: return &result->snr.notes;
    case LR_JOB_COMPARE: return &result->comparison.notes;
    default: return &none;
    }
}

/* From the job's index in the table of options. Gives the notes of the inputs, those of the job,
 * and its result. */
static PyObject *run(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    library_call call = {0};
    unsigned job;
    PyObject *operands, *options;
    if (!PyArg_ParseTuple(arguments, "O&OO", to_unsigned, &job, &operands, &options)) {
        return NULL;
    }
    if (job >= LR_JOB_COUNT) {
        return PyErr_Format(PyExc_ValueError, "there is no job %u", job);
    }
    lr_settings *settings = read_settings(&call, job, operands, options);
    lr_inputs *inputs = settings ? call_allocate(&call, 1, sizeof *inputs) : NULL;
    lr_job_result result;
    bool ok = inputs && RUN(&call, lr_inputs_open(settings, inputs, &call.error)) &&
              RUN(&call, lr_job_run(settings, inputs, &result, &call.error));
    PyObject *built = ok ? build_result(&result) : NULL;
    if (built) {
        built = Py_BuildValue("NNN", build_notes(&inputs->notes), build_notes(notes_of(&result)),
                              built);
    }
    lr_inputs_close(inputs);
    return call_release(&call, built);
}

PyMethodDef job_functions[] = {{"run", run, METH_VARARGS, NULL}, {0}};
