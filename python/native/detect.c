#include "binding.h"

// clang-format off
static PyObject *build_ttest(job_result *job)
{
    PyObject *reporter = build_reporter(job);
    if (!reporter) {
        return NULL;
    }
    const lr_ttest_result *result = &job->ttest;
    size_t samples = result->samples.end - result->samples.begin;
    PyObject *orders = PyList_New(0);
    for (unsigned i = 0; orders && i < result->order; i++) {
        const lr_ttest_order *order = &result->orders[i];
        append(&orders, build_record("TTestOrder", "{sI sN sd sd sn sn}",
            "order", i + 1,
            "t", build_vector(order->t, samples),
            "threshold", order->threshold,
            "max_abs_t", order->max_abs_t,
            "sample", order->sample,
            "leaking_samples", order->leaking_samples));
    }
    return build_record("TTestResult", "{sN sN sN sN sN s(nn) sn sN}",
        "_reporter", reporter,
        "verdict", build_verdict(lr_ttest_verdict(result)),
        "preprocessing", build_preprocessing(&result->signal),
        "orders", orders,
        "leaks", PyBool_FromLong(lr_ttest_leaking_order(result)),
        "group_sizes", result->group_sizes[0], result->group_sizes[1],
        "first_sample", result->samples.begin,
        "mean", build_vector(result->mean, samples));
}

static PyObject *build_snr(job_result *job)
{
    PyObject *reporter = build_reporter(job);
    if (!reporter) {
        return NULL;
    }
    const lr_snr_result *result = &job->snr;
    size_t samples = result->samples.end - result->samples.begin;
    PyObject *subkeys = PyList_New(0);
    for (size_t i = 0; subkeys && i < result->subkey_count; i++) {
        const lr_subkey_snr *subkey = &result->subkeys[i];
        append(&subkeys, build_record("SubkeySnr", "{sn sd sn sN sN sd sd sN}",
            "index", subkey->index,
            "snr", lr_snr_at_peak(result, subkey, 0),
            "sample", subkey->peaks[0],
            "stands_out", PyBool_FromLong(lr_snr_stands_out(result, subkey, 0)),
            "peaks", build_sizes(subkey->peaks, subkey->peak_count),
            "chance", subkey->chance,
            "ceiling", subkey->ceiling,
            "ratios", build_vector(subkey->snr, samples)));
    }
    return build_record("SnrResult", "{sN sN sN sN sn sn sN}",
        "_reporter", reporter,
        "verdict", build_verdict(lr_snr_verdict(result)),
        "preprocessing", build_preprocessing(&result->signal),
        "subkeys", subkeys,
        "traces", result->traces,
        "first_sample", result->samples.begin,
        "mean", build_vector(result->mean, samples));
}
// clang-format on

static PyObject *ttest(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    library_call call = {0};
    lr_ttest_options options = lr_ttest_defaults();
    PyObject *sources, *other_sources;
    lr_set set, other = {0};
    bool ok = PyArg_ParseTuple(arguments, "OOO&O&O&O&O&d", &sources, &other_sources, to_range,
                               &options.traces, to_range, &options.samples, to_signal,
                               &options.signal, to_resources, &call.resources, to_unsigned,
                               &options.order, &options.threshold) &&
              read_set(&call, sources, &set) &&
              (other_sources == Py_None || read_set(&call, other_sources, &other));
    if (ok && !other.traces && !set.groups) {
        PyErr_Format(
            PyExc_ValueError,
            "%s: holds no groups; give groups=, or a second set as against=", set.traces->name);
        ok = false;
    }
    job_result job = {.kind = TTEST};
    ok = ok && RUN(&call, (other.traces ? lr_ttest_two_sets : lr_ttest)(
                              set.traces, other.traces ? other.traces : set.groups, &options,
                              &call.resources, &job.ttest, &call.error));
    return call_release(&call, ok ? build_ttest(&job) : NULL);
}

static PyObject *snr(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    library_call call = {0};
    lr_snr_options options = lr_snr_defaults();
    PyObject *sources;
    lr_target *target;
    lr_set set;
    job_result job = {.kind = SNR};
    bool ok = PyArg_ParseTuple(arguments, "OO&O&O&O&O&O&", &sources, to_target, &target, to_key,
                               &options.key, to_range, &options.traces, to_range, &options.samples,
                               to_signal, &options.signal, to_resources, &call.resources) &&
              read_set(&call, sources, &set) &&
              RUN(&call, lr_snr(&set, target, &options, &call.resources, &job.snr, &call.error));
    return call_release(&call, ok ? build_snr(&job) : NULL);
}

PyMethodDef detect_functions[] = {
    {"ttest", ttest, METH_VARARGS, NULL},
    {"snr", snr, METH_VARARGS, NULL},
    {0},
};
