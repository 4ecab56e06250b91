/* Python values to the library's. */
#include "binding.h"

static int to_bounded(PyObject *object, size_t most, size_t *size)
{
    PyObject *number = PyNumber_Index(object);
    if (!number) {
        return 0;
    }
    *size = PyLong_AsSize_t(number);
    Py_DECREF(number);
    if (*size > most || (*size == SIZE_MAX && PyErr_Occurred())) {
        PyErr_Clear();
        PyErr_Format(PyExc_ValueError, "a count or an index is negative or too large: %S", object);
        return 0;
    }
    return 1;
}

int to_size(PyObject *object, void *size)
{
    *(size_t *)size = SIZE_MAX;
    return object == Py_None || to_bounded(object, SIZE_MAX, size);
}

int to_unsigned(PyObject *object, void *number)
{
    size_t size = 0;
    int ok = to_bounded(object, UINT_MAX, &size);
    *(unsigned *)number = (unsigned)size;
    return ok;
}

int to_range(PyObject *object, void *range)
{
    lr_range *out = range;
    return PyArg_ParseTuple(object, "O&O&", to_size, &out->begin, to_size, &out->end);
}

int to_resources(PyObject *object, void *resources)
{
    lr_resources *out = resources;
    PyObject *memory;
    return PyArg_ParseTuple(object, "O&O", to_unsigned, &out->threads, &memory) &&
           to_bounded(memory, SIZE_MAX, &out->memory);
}

int to_signal(PyObject *object, void *options)
{
    lr_signal_options *out = options;
    return PyArg_ParseTuple(object, "O&O&O&O&", to_range, &out->align, to_size, &out->max_shift,
                            to_unsigned, &out->order, to_size, &out->pair_distance);
}

int to_type(PyObject *object, void *type)
{
    for (lr_type each = LR_I8; PyUnicode_Check(object) && each <= LR_F64; each++) {
        if (PyUnicode_CompareWithASCIIString(object, lr_type_name(each)) == 0) {
            *(lr_type *)type = each;
            return 1;
        }
    }
    PyErr_Format(PyExc_ValueError, "%S is not an integer or a float of up to 64 bits", object);
    return 0;
}

int to_key(PyObject *object, void *key)
{
    lr_key *out = key;
    *out = (lr_key){0};
    const char *bytes;
    Py_ssize_t size;
    if (object == Py_None) {
        return 1;
    }
    if (!PyArg_Parse(object, "y#", &bytes, &size)) {
        return 0;
    }
    if (size == 0 || size > LR_MAX_KEY_BYTES) {
        PyErr_Format(PyExc_ValueError, "a key has 1 to %d bytes, not %zd", LR_MAX_KEY_BYTES, size);
        return 0;
    }
    out->size = (size_t)size;
    memcpy(out->bytes, bytes, out->size);
    return 1;
}

int to_bins(PyObject *object, void *bins)
{
    const char *text;
    lr_error error;
    return PyArg_Parse(object, "s", &text) && succeeded(lr_bins_parse(text, bins, &error), &error);
}

/* The letters are those of Python's struct module. */
static bool find_type(const Py_buffer *view, lr_type *type)
{
    static const char *const letters[] = {
        [LR_I8] = "b",   [LR_U8] = "B",   [LR_I16] = "h",  [LR_U16] = "H",
        [LR_I32] = "il", [LR_U32] = "IL", [LR_I64] = "lq", [LR_U64] = "LQ",
        [LR_F16] = "e",  [LR_F32] = "f",  [LR_F64] = "d",
    };
    const char *format = view->format + strspn(view->format, PY_LITTLE_ENDIAN ? "@=<" : "@=>");
    for (*type = LR_I8; strlen(format) == 1 && *type <= LR_F64; ++*type) {
        if (strchr(letters[*type], *format) && lr_type_size(*type) == (size_t)view->itemsize) {
            return true;
        }
    }
    return false;
}

int to_matrix(PyObject *object, void *matrix)
{
    Py_buffer view;
    if (PyObject_GetBuffer(object, &view, PyBUF_RECORDS_RO) < 0) {
        return 0;
    }
    lr_type type;
    bool fits = view.ndim == 2 && find_type(&view, &type);
    if (fits) {
        Py_ssize_t size = view.itemsize;
        Py_ssize_t stride = view.shape[0] > 1 ? view.strides[0] : view.shape[1] * size;
        fits = view.len == 0 || ((view.shape[1] == 1 || view.strides[1] == size) && stride >= 0 &&
                                 stride % size == 0 && (uintptr_t)view.buf % (size_t)size == 0);
        *(lr_matrix *)matrix = (lr_matrix){view.buf, type, (size_t)view.shape[0],
                                           (size_t)view.shape[1], (size_t)stride};
    }
    PyBuffer_Release(&view);
    if (!fits) {
        PyErr_SetString(PyExc_ValueError, "expected aligned rows of integers or floats");
    }
    return fits;
}

int to_doubles(PyObject *object, void *matrix)
{
    lr_matrix *out = matrix;
    if (object == Py_None) {
        *out = (lr_matrix){0};
        return 1;
    }
    if (!to_matrix(object, out)) {
        return 0;
    }
    if (out->type != LR_F64 || (out->columns && out->stride != out->columns * sizeof(double))) {
        PyErr_SetString(PyExc_ValueError, "expected contiguous float64");
        return 0;
    }
    return 1;
}

bool read_sizes(PyObject *sequence, const char *name, size_t *sizes, size_t most, size_t *count)
{
    Py_ssize_t length = PySequence_Size(sequence);
    if (length > (Py_ssize_t)most) {
        PyErr_Format(PyExc_ValueError, "%s: has %zd entries, more than %zu", name, length, most);
        return false;
    }
    bool ok = length >= 0;
    for (*count = 0; ok && *count < (size_t)length; ++*count) {
        PyObject *item = PySequence_GetItem(sequence, (Py_ssize_t)*count);
        ok = item && to_bounded(item, SIZE_MAX, &sizes[*count]);
        Py_XDECREF(item);
    }
    return ok;
}
