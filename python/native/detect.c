#include "binding.h"

// clang-format off
PyObject *build_ttest(lr_job_result *job)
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
    return build_record("TTestResult", "{sN sN sN sN sN sN s(nn) sn sN}",
        "gate", build_gate(&result->gate),
        "_reporter", reporter,
        "verdict", build_verdict(lr_ttest_verdict(result)),
        "preprocessing", build_preprocessing(&result->signal),
        "orders", orders,
        "leaks", PyBool_FromLong(lr_ttest_leaking_order(result)),
        "group_sizes", result->group_sizes[0], result->group_sizes[1],
        "first_sample", result->samples.begin,
        "mean", build_vector(result->mean, samples));
}

PyObject *build_snr(lr_job_result *job)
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
