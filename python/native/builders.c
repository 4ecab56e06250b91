/* The library's values as Python's. */
#include "binding.h"

static PyObject *numpy, *rank_bounds;

bool builders_start(void)
{
    numpy = PyImport_ImportModule("numpy");
    PyObject *results = numpy ? PyImport_ImportModule("leakrank.results") : NULL;
    rank_bounds = results ? PyObject_GetAttrString(results, "RankBounds") : NULL;
    Py_XDECREF(results);
    return rank_bounds != NULL;
}

PyObject *build_array(lr_array_view array)
{
    if (!array.data || PyErr_Occurred()) {
        return PyErr_Occurred() ? NULL : Py_NewRef(Py_None);
    }
    size_t size = lr_type_size(array.type);
    for (size_t i = 0; i < array.dimensions; i++) {
        size *= array.shape[i];
    }
    PyObject *copy = PyByteArray_FromStringAndSize(array.data, (Py_ssize_t)size);
    return copy ? PyObject_CallMethod(numpy, "ndarray", "NsN",
                                      build_sizes(array.shape, array.dimensions),
                                      lr_type_name(array.type), copy)
                : NULL;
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

/* Not through a tree, as a rank takes only microseconds. */
PyObject *build_bounds(const lr_rank_bounds *bounds)
{
    return PyObject_CallFunction(rank_bounds, "ddds", bounds->log2_lower, bounds->log2_upper,
                                 bounds->log2_best_case, lr_rank_method_name(bounds->method));
}
