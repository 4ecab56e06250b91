/* The library's values as Python's. */
#include "binding.h"

#include <stdarg.h>

static PyObject *numpy, *results;

bool builders_start(void)
{
    numpy = PyImport_ImportModule("numpy");
    results = numpy ? PyImport_ImportModule("leakrank.results") : NULL;
    return results != NULL;
}

PyObject *build_record(const char *class_name, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    PyObject *fields = Py_VaBuildValue(format, arguments);
    va_end(arguments);
    PyObject *type =
        fields && !PyErr_Occurred() ? PyObject_GetAttrString(results, class_name) : NULL;
    PyObject *none = PyTuple_New(0);
    PyObject *record = NULL;
    if (type && none) {
        record = PyDict_Check(fields) ? PyObject_Call(type, none, fields)
                                      : PyObject_CallObject(type, fields);
    }
    Py_XDECREF(none);
    Py_XDECREF(type);
    Py_XDECREF(fields);
    return record;
}

/* A copy as a NumPy array, or None for NULL. The call steals `shape`. */
static PyObject *build_array(const void *data, lr_type type, size_t count, PyObject *shape)
{
    if (!data || PyErr_Occurred()) {
        Py_XDECREF(shape);
        return PyErr_Occurred() ? NULL : Py_NewRef(Py_None);
    }
    PyObject *copy = PyByteArray_FromStringAndSize(data, (Py_ssize_t)(count * lr_type_size(type)));
    return PyObject_CallMethod(numpy, "ndarray", "NsN", shape, lr_type_name(type), copy);
}

PyObject *build_vector(const double *data, size_t count)
{
    return build_array(data, LR_F64, count, PyLong_FromSize_t(count));
}

/* A file's name may be any bytes; this format replaces those that are not UTF-8. */
PyObject *build_text(const char *text)
{
    return PyUnicode_FromFormat("%s", text);
}

void append(PyObject **list, PyObject *item)
{
    if (!item || (*list && PyList_Append(*list, item) < 0)) {
        Py_CLEAR(*list);
    }
    Py_XDECREF(item);
}

PyObject *build_sizes(const size_t *sizes, size_t count)
{
    PyObject *list = PyList_New(0);
    for (size_t i = 0; i < count; i++) {
        append(&list, PyLong_FromSize_t(sizes[i]));
    }
    return list;
}

PyObject *build_bounds(const lr_rank_bounds *bounds)
{
    return build_record("RankBounds", "(ddds)", bounds->log2_lower, bounds->log2_upper,
                        bounds->log2_best_case, lr_rank_method_name(bounds->method));
}

PyObject *build_tables(const lr_scores *scores)
{
    _Static_assert(sizeof(size_t) == sizeof(int64_t), "samples are given as int64");
    size_t rows = scores->subkeys, guesses = scores->guesses, bits = scores->weight_count;
    size_t count = rows * guesses;
    return Py_BuildValue(
        "(NNNN)",
        build_array(scores->log_likelihood, LR_F64, count, Py_BuildValue("nn", rows, guesses)),
        build_array(scores->statistic, LR_F64, count, Py_BuildValue("nn", rows, guesses)),
        build_array(scores->sample, LR_I64, count, Py_BuildValue("nn", rows, guesses)),
        build_array(scores->weights, LR_F64, count * bits,
                    Py_BuildValue("nnn", rows, guesses, bits)));
}

PyObject *build_verdict(lr_verdict verdict)
{
    return build_record("Verdict", "(sssss)", verdict.headline.text, verdict.detail.text,
                        verdict.warning.text, verdict.cautions.text, verdict.limits.text);
}

PyObject *build_gate(const lr_gate *gate)
{
    PyObject *reasons = gate->option ? PyList_New(0) : NULL;
    for (size_t i = 0; reasons && i < gate->reason_count; i++) {
        append(&reasons, build_text(gate->reasons[i].text));
    }
    return OR_NONE(gate->option,
                   build_record("Gate", "(NN)", PyBool_FromLong(gate->passed), reasons));
}

static PyObject *build_findings(const lr_findings *findings)
{
    size_t listed = findings->count < LR_LISTED_FINDINGS ? findings->count : LR_LISTED_FINDINGS;
    return build_record("Findings", "(nN)", findings->count, build_sizes(findings->first, listed));
}

PyObject *build_preprocessing(const lr_signal_facts *facts)
{
    bool aligned = facts->options.align.end != 0;
    // clang-format off
    return build_record("Preprocessing", "{sN sN sN sN sN sN sN sN sN sn sN ss sn sN}",
        "dead", build_findings(&facts->dead),
        "wild", build_findings(&facts->wild),
        "outlying", build_findings(&facts->outlying),
        "unmatched", build_findings(&facts->unmatched),
        "constant", build_findings(&facts->constant),
        "saturated", build_findings(&facts->saturated),
        "swollen", build_findings(&facts->replaced),
        "median_match", OR_NONE(aligned, PyFloat_FromDouble(facts->match)),
        "shifts", OR_NONE(aligned, Py_BuildValue("nn", facts->least_shift, facts->greatest_shift)),
        "pairs", facts->pairs,
        "pair_distance", OR_NONE(facts->pairs, PyLong_FromSize_t(facts->options.pair_distance)),
        "account", lr_signal_account(facts).text,
        "typical", facts->inliers,
        "alignment_undone", PyBool_FromLong(facts->alignment_undone));
    // clang-format on
}
