#include "binding.h"

static const char *const samplings[] = {
    [LR_SIMULATED] = "simulated", [LR_DISJOINT] = "disjoint", [LR_RESAMPLED] = "resampled"};

static PyObject *build_success(lr_success success)
{
    return build_record("Success", "(ddd)", success.rate, success.low, success.high);
}

// clang-format off
static PyObject *build_curve(const lr_comparison *result, const lr_compare_curve *curve)
{
    PyObject *points = PyList_New(0);
    for (size_t i = 0; points && i < result->point_count; i++) {
        const lr_compare_point *point = &curve->points[i];
        append(&points, build_record("ComparePoint", "{sn sd sd sd sd sd sN sN}",
            "traces", point->traces,
            "success_rate", point->success.rate,
            "low", point->success.low,
            "high", point->success.high,
            "guessing_entropy", point->guessing_entropy,
            "effective_experiments", point->effective_experiments,
            "key_success", OR_NONE(result->has_full_key, build_success(point->key_success)),
            "key_rank", OR_NONE(result->has_full_key, build_bounds(&point->key_rank))));
    }
    return build_record("CompareCurve", "{ss sN sN sN}",
        "distinguisher", curve->distinguisher,
        "bins", OR_NONE(curve->has_bins, build_text(lr_format_bins(curve->bins).text)),
        "degree", OR_NONE(curve->lra_degree, PyLong_FromSize_t(curve->lra_degree)),
        "points", points);
}

static PyObject *build_comparison(job_result *job)
{
    PyObject *reporter = build_reporter(job);
    if (!reporter) {
        return NULL;
    }
    const lr_comparison *result = &job->comparison;
    PyObject *curves = PyList_New(0);
    for (size_t i = 0; curves && i < result->curve_count; i++) {
        append(&curves, build_curve(result, &result->curves[i]));
    }
    return build_record("Comparison", "{sN sN sN sN ss sn}",
        "_reporter", reporter,
        "verdict", build_verdict(lr_compare_verdict(result)),
        "preprocessing", build_preprocessing(&result->signal),
        "results", curves,
        "sampling", samplings[result->sampling],
        "experiments", result->experiments);
}
// clang-format on

static bool read_list(PyObject *list, const char *name, int (*convert)(PyObject *, void *),
                      void *values, size_t size, size_t most, size_t *count)
{
    *count = (size_t)PyList_Size(list);
    if (*count > most) {
        PyErr_Format(PyExc_ValueError, "%s: lists more than %zu", name, most);
        return false;
    }
    bool ok = true;
    for (size_t i = 0; ok && i < *count; i++) {
        ok = convert(PyList_GetItem(list, (Py_ssize_t)i), (char *)values + i * size);
    }
    return ok;
}

static int to_plan(PyObject *object, void *options)
{
    lr_compare_options *out = options;
    PyObject *points, *bins, *degrees;
    size_t seed = 0;
    bool ok =
        PyArg_ParseTuple(object, "zOO!O!O&O&", &out->distinguishers, &points, &PyList_Type, &bins,
                         &PyList_Type, &degrees, to_size, &out->experiments, to_size, &seed) &&
        read_sizes(points, "at", out->points, LR_MAX_COMPARE_POINTS, &out->point_count) &&
        read_list(bins, "bins", to_bins, out->bins, sizeof *out->bins, LR_MAX_COMPARE_BINS,
                  &out->bins_count) &&
        read_list(degrees, "lra_degree", to_unsigned, out->lra_degrees, sizeof *out->lra_degrees,
                  LR_MAX_LRA_DEGREE, &out->lra_degree_count);
    out->seed = seed;
    return ok;
}

static PyObject *compare_scenario(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    library_call call = {0};
    lr_compare_options options = lr_compare_defaults();
    const char *scenario;
    double noise;
    job_result job = {.kind = COMPARISON};
    bool ok = PyArg_ParseTuple(arguments, "sdO&O&O&", &scenario, &noise, to_signal, &options.signal,
                               to_resources, &call.resources, to_plan, &options) &&
              RUN(&call, lr_compare_scenario(scenario, noise, &options, &call.resources,
                                             &job.comparison, &call.error));
    return call_release(&call, ok ? build_comparison(&job) : NULL);
}

static PyObject *compare_set(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    library_call call = {0};
    lr_compare_options options = lr_compare_defaults();
    PyObject *sources;
    lr_target *target;
    lr_set set;
    job_result job = {.kind = COMPARISON};
    bool ok = PyArg_ParseTuple(arguments, "OO&O&O&O&O&O&O&", &sources, to_target, &target, to_key,
                               &options.key, to_range, &options.traces, to_range, &options.samples,
                               to_signal, &options.signal, to_resources, &call.resources, to_plan,
                               &options) &&
              read_set(&call, sources, &set) &&
              RUN(&call, lr_compare_set(&set, target, &options, &call.resources, &job.comparison,
                                        &call.error));
    return call_release(&call, ok ? build_comparison(&job) : NULL);
}

PyMethodDef compare_functions[] = {
    {"compare_scenario", compare_scenario, METH_VARARGS, NULL},
    {"compare_set", compare_set, METH_VARARGS, NULL},
    {0},
};
