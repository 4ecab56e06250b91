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

PyObject *build_comparison(lr_job_result *job)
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
