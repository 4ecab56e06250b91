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
    return to_bounded(object, SIZE_MAX, size);
}

int to_unsigned(PyObject *object, void *number)
{
    size_t size = 0;
    int ok = to_bounded(object, UINT_MAX, &size);
    *(unsigned *)number = (unsigned)size;
    return ok;
}

int to_resources(PyObject *object, void *resources)
{
    lr_resources *out = resources;
    return PyArg_ParseTuple(object, "O&O&", to_unsigned, &out->threads, to_size, &out->memory);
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

bool matrix_of_buffer(const Py_buffer *view, lr_matrix *matrix)
{
    lr_type type;
    bool fits = view->ndim == 2 && find_type(view, &type);
    if (fits) {
        Py_ssize_t size = view->itemsize, rows = view->shape[0], columns = view->shape[1];
        /* An exporter may leave out the strides of rows without gaps, as ctypes does. */
        const Py_ssize_t dense[] = {columns * size, size};
        const Py_ssize_t *strides = view->strides ? view->strides : dense;
        Py_ssize_t stride = rows > 1 ? strides[0] : dense[0];
        fits = view->len == 0 || ((columns == 1 || strides[1] == size) && stride >= 0 &&
                                  stride % size == 0 && (uintptr_t)view->buf % (size_t)size == 0);
        *matrix = (lr_matrix){view->buf, type, (size_t)rows, (size_t)columns, (size_t)stride};
    }
    if (!fits) {
        PyErr_SetString(PyExc_ValueError, "expected aligned rows of integers or floats");
    }
    return fits;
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
