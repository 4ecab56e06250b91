/* The package keeps two threads from using one accumulator at once. */
#include "binding.h"

static int to_accumulator(PyObject *object, void *accumulator)
{
    return (*(void **)accumulator = PyCapsule_GetPointer(object, "lr_accumulator")) != NULL;
}

static void free_accumulator(PyObject *capsule)
{
    lr_accumulator_free(PyCapsule_GetPointer(capsule, "lr_accumulator"));
    Py_XDECREF(PyCapsule_GetContext(capsule));
}

/* The handle keeps the target, which may be NULL, alive. */
static PyObject *build_handle(lr_accumulator *accumulator, PyObject *target)
{
    PyObject *handle = PyCapsule_New(accumulator, "lr_accumulator", free_accumulator);
    if (handle) {
        PyCapsule_SetContext(handle, Py_XNewRef(target));
    } else {
        lr_accumulator_free(accumulator);
    }
    return handle;
}

static PyObject *create_sums(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    lr_target *target;
    lr_type type;
    size_t samples;
    unsigned degree;
    lr_accumulator *sums;
    lr_error error;
    bool ok = PyArg_ParseTuple(arguments, "O&O&O&O&", to_target, &target, to_type, &type, to_size,
                               &samples, to_unsigned, &degree) &&
              succeeded(lr_sums_create(target, type, samples, degree, &sums, &error), &error);
    return ok ? build_handle(sums, PyTuple_GetItem(arguments, 0)) : NULL;
}

static PyObject *create_counts(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    lr_target *target;
    lr_type type;
    size_t samples;
    lr_bins bins;
    const char *stored;
    Py_ssize_t size;
    if (!PyArg_ParseTuple(arguments, "O&O&O&O&z#", to_target, &target, to_type, &type, to_size,
                          &samples, to_bins, &bins, &stored, &size)) {
        return NULL;
    }
    size_t measured = (size_t)size / sizeof(lr_spread);
    if (stored && measured != samples) {
        return PyErr_Format(PyExc_ValueError, "the pilot has %zu samples, not %zu", measured,
                            samples);
    }
    if (!stored && (bins.rule == LR_BINS_AUTO || bins.rule == LR_BINS_COUNT)) {
        return PyErr_Format(PyExc_ValueError,
                            "these bins take their edges from a pilot: give the first traces as "
                            "pilot=, and the same ones to all accumulators that will be merged");
    }
    const lr_spread *spreads = (const void *)stored;
    lr_accumulator *counts;
    lr_error error;
    return succeeded(lr_counts_create(target, type, samples, bins, spreads, &counts, &error),
                     &error)
               ? build_handle(counts, PyTuple_GetItem(arguments, 0))
               : NULL;
}

static PyObject *create_moments(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    lr_type type;
    size_t samples;
    unsigned order;
    lr_accumulator *moments;
    lr_error error;
    bool ok = PyArg_ParseTuple(arguments, "O&O&O&", to_type, &type, to_size, &samples, to_unsigned,
                               &order) &&
              succeeded(lr_moments_create(type, samples, order, &moments, &error), &error);
    return ok ? build_handle(moments, NULL) : NULL;
}

static PyObject *measure_spreads(PyObject *Py_UNUSED(module), PyObject *array)
{
    library_call call = {0};
    lr_matrix pilot;
    lr_spread *spreads = call_hold_matrix(&call, array, PyBUF_RECORDS_RO, &pilot)
                             ? call_allocate(&call, pilot.columns, sizeof *spreads)
                             : NULL;
    bool ok = spreads && RUN(&call, lr_spreads_measure(pilot, spreads, &call.error));
    return call_release(&call,
                        ok ? Py_BuildValue("y#", spreads, pilot.columns * sizeof *spreads) : NULL);
}

/* Texts may be of any numeric type, as in a set. */
static lr_status add_batch(library_call *call, lr_accumulator *accumulator, lr_matrix traces,
                           lr_matrix texts, const char *name, uint8_t *bytes)
{
    lr_source *source = NULL;
    lr_status status = lr_source_from_memory(texts, name, &source, &call->error);
    if (status == LR_OK && texts.rows && texts.columns) {
        status = lr_source_read_bytes(source, (lr_range){0, texts.rows}, bytes, &call->error);
    }
    lr_source_close(source);
    lr_matrix narrow = {bytes, LR_U8, texts.rows, texts.columns, texts.columns};
    return status == LR_OK
               ? lr_accumulator_update(accumulator, traces, narrow, &call->resources, &call->error)
               : status;
}

static PyObject *update(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    library_call call = {0};
    lr_accumulator *accumulator;
    PyObject *trace_array, *text_array;
    lr_matrix traces, texts;
    const char *name;
    if (!PyArg_ParseTuple(arguments, "O&OOsO&", to_accumulator, &accumulator, &trace_array,
                          &text_array, &name, to_resources, &call.resources) ||
        !call_hold_matrix(&call, trace_array, PyBUF_RECORDS_RO, &traces) ||
        !call_hold_matrix(&call, text_array, PyBUF_RECORDS_RO, &texts)) {
        return call_release(&call, NULL);
    }
    uint8_t *bytes = call_allocate(&call, texts.rows * texts.columns, 1);
    bool ok = bytes && RUN(&call, add_batch(&call, accumulator, traces, texts, name, bytes));
    return call_release(&call, ok ? Py_NewRef(Py_None) : NULL);
}

static PyObject *merge(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    library_call call = {0};
    lr_accumulator *into;
    Py_buffer state;
    if (!PyArg_ParseTuple(arguments, "O&y*O&", to_accumulator, &into, &state, to_resources,
                          &call.resources)) {
        return NULL;
    }
    bool ok = RUN(&call, lr_accumulator_merge_serialised(into, state.buf, (size_t)state.len,
                                                         &call.resources, &call.error));
    PyBuffer_Release(&state);
    return call_release(&call, ok ? Py_NewRef(Py_None) : NULL);
}

static PyObject *serialise(PyObject *Py_UNUSED(module), PyObject *handle)
{
    library_call call = {0};
    lr_accumulator *accumulator;
    void *bytes = NULL;
    size_t size;
    bool ok = to_accumulator(handle, &accumulator) &&
              RUN(&call, lr_accumulator_serialise(accumulator, &bytes, &size, &call.error));
    PyObject *state = ok ? Py_BuildValue("y#", bytes, size) : NULL;
    free(bytes);
    return call_release(&call, state);
}

static PyObject *count_traces(PyObject *Py_UNUSED(module), PyObject *handle)
{
    lr_accumulator *accumulator;
    return to_accumulator(handle, &accumulator)
               ? PyLong_FromSize_t(lr_accumulator_traces(accumulator))
               : NULL;
}

static PyObject *build_tables(const lr_scores *scores)
{
    const size_t rows = scores->subkeys, guesses = scores->guesses;
    return Py_BuildValue(
        "NNNN", build_array((lr_array_view){scores->log_likelihood, LR_F64, {rows, guesses}, 2}),
        build_array((lr_array_view){scores->statistic, LR_F64, {rows, guesses}, 2}),
        build_array((lr_array_view){scores->sample, LR_I64, {rows, guesses}, 2}),
        build_array(
            (lr_array_view){scores->weights, LR_F64, {rows, guesses, scores->weight_count}, 3}));
}

static PyObject *score(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    library_call call = {0};
    lr_accumulator *accumulator;
    const char *name;
    unsigned degree;
    lr_scores scores;
    if (!PyArg_ParseTuple(arguments, "O&sO&O&", to_accumulator, &accumulator, &name, to_unsigned,
                          &degree, to_resources, &call.resources) ||
        !RUN(&call, lr_accumulator_scores(accumulator, name, degree, &call.resources, &scores,
                                          &call.error))) {
        return call_release(&call, NULL);
    }
    PyObject *tables = build_tables(&scores);
    lr_scores_free(&scores);
    return call_release(&call, tables);
}

static PyObject *welch_t(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    library_call call = {0};
    lr_accumulator *moments;
    unsigned order;
    size_t samples;
    if (!PyArg_ParseTuple(arguments, "O&O&O&", to_accumulator, &moments, to_unsigned, &order,
                          to_size, &samples)) {
        return NULL;
    }
    double *t = call_allocate(&call, samples, sizeof *t);
    bool ok = t && RUN(&call, lr_moments_t(moments, order, t, &call.error));
    return call_release(&call, ok ? build_array((lr_array_view){t, LR_F64, {samples}, 1}) : NULL);
}

PyMethodDef accumulator_functions[] = {
    {"create_sums", create_sums, METH_VARARGS, NULL},
    {"create_counts", create_counts, METH_VARARGS, NULL},
    {"create_moments", create_moments, METH_VARARGS, NULL},
    {"measure_spreads", measure_spreads, METH_O, NULL},
    {"update", update, METH_VARARGS, NULL},
    {"merge", merge, METH_VARARGS, NULL},
    {"serialise", serialise, METH_O, NULL},
    {"count_traces", count_traces, METH_O, NULL},
    {"score", score, METH_VARARGS, NULL},
    {"welch_t", welch_t, METH_VARARGS, NULL},
    {0},
};
