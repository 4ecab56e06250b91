/* Python's arrays as the library's sources, and the library's own sets for Python to read. */
#include "binding.h"

/* The most that a reader is asked for at once, unless one row is more. */
enum { BLOCK_BYTES = 16 << 20 };

enum { ROLES = 5 };

typedef struct {
    lr_source source;
    library_call *call;
    PyObject *reader;
} python_source;

static lr_source **role_of(lr_set *set, size_t role)
{
    lr_source **roles[ROLES] = {&set->traces, &set->plaintexts, &set->ciphertexts, &set->keys,
                                &set->groups};
    return roles[role];
}

static void copy_rows(lr_matrix block, char *out)
{
    size_t row_bytes = block.columns * lr_type_size(block.type);
    for (size_t row = 0; row < block.rows; row++) {
        memcpy(out + row * row_bytes, (const char *)block.data + row * block.stride, row_bytes);
    }
}

static lr_status read_resident(lr_source *self, lr_range rows, lr_range columns, void *out,
                               lr_error *error)
{
    (void)error;
    const char *corner = (const char *)self->resident + rows.begin * self->resident_stride +
                         columns.begin * lr_type_size(self->type);
    copy_rows((lr_matrix){corner, self->type, rows.end - rows.begin, columns.end - columns.begin,
                          self->resident_stride},
              out);
    return LR_OK;
}

/* The reader returns an array of its own: a view of `out` could outlive it, in a traceback. */
static bool read_block(python_source *self, lr_range rows, lr_range columns, char *out)
{
    PyObject *array = PyObject_CallFunction(self->reader, "nnnn", rows.begin, rows.end,
                                            columns.begin, columns.end);
    lr_matrix block;
    Py_buffer view = {0};
    bool ok = array && PyObject_GetBuffer(array, &view, PyBUF_RECORDS_RO) == 0 &&
              matrix_of_buffer(&view, &block);
    if (ok && (block.type != self->source.type || block.rows != rows.end - rows.begin ||
               block.columns != columns.end - columns.begin)) {
        PyErr_Format(PyExc_ValueError, "%s: rows %zu:%zu came with another shape or type",
                     self->source.name, rows.begin, rows.end);
        ok = false;
    }
    if (ok) { /* a memory map is read from its file only now */
        PyThreadState *thread = PyEval_SaveThread();
        copy_rows(block, out);
        PyEval_RestoreThread(thread);
    }
    PyBuffer_Release(&view);
    Py_XDECREF(array);
    return ok;
}

static lr_status read_python(lr_source *source, lr_range rows, lr_range columns, void *out,
                             lr_error *error)
{
    python_source *self = (python_source *)source;
    size_t row_bytes = (columns.end - columns.begin) * lr_type_size(source->type);
    size_t step = row_bytes && row_bytes < BLOCK_BYTES ? BLOCK_BYTES / row_bytes : 1;
    PyGILState_STATE state = PyGILState_Ensure();
    bool ok = true;
    for (size_t row = rows.begin; ok && row < rows.end; row += step) {
        lr_range part = {row, rows.end - row < step ? rows.end : row + step};
        ok = read_block(self, part, columns, (char *)out + (row - rows.begin) * row_bytes);
    }
    if (!ok) {
        call_keep_exception(self->call);
    }
    PyGILState_Release(state);
    if (!ok && error) {
        snprintf(error->message, sizeof error->message, "%s: cannot be read", source->name);
    }
    return ok ? LR_OK : LR_IO_ERROR;
}

static void leave_to_call(lr_source *self)
{
    (void)self;
}

/* From (name, type, rows, columns, the array or else its reader, the last axis), and for a stored
 * array what build_set() said of its scale and its infinities. */
bool read_source(library_call *call, PyObject *description, lr_source **out)
{
    python_source *self = call_allocate(call, 1, sizeof *self);
    if (!self) {
        return false;
    }
    lr_source *source = *out = &self->source;
    *self = (python_source){{.read = read_python, .close = leave_to_call}, .call = call};
    if (!PyArg_ParseTuple(description, "sO&O&O&O|O&(ddO&dd)", &source->name, to_type, &source->type,
                          to_size, &source->rows, to_size, &source->columns, &self->reader, to_size,
                          &source->last_axis, &source->scale.gain, &source->scale.offset, to_size,
                          &source->infinities.count, &source->infinities.low,
                          &source->infinities.high)) {
        return false;
    }
    if (PyCallable_Check(self->reader)) {
        return true;
    }
    lr_matrix whole;
    if (!call_hold_matrix(call, self->reader, PyBUF_RECORDS_RO, &whole)) {
        return false;
    }
    *source = (lr_source){source->name,
                          whole.type,
                          whole.rows,
                          whole.columns,
                          read_resident,
                          leave_to_call,
                          whole.data,
                          .resident_stride = whole.stride,
                          .last_axis = source->last_axis};
    return true;
}

bool read_set(library_call *call, PyObject *sources, const lr_set **out)
{
    lr_set *set = call_allocate(call, 1, sizeof *set);
    for (size_t role = 0; set && role < ROLES; role++) {
        PyObject *description = PyList_GetItem(sources, (Py_ssize_t)role);
        if (!description || ((role == 0 || description != Py_None) &&
                             !read_source(call, description, role_of(set, role)))) {
            return false;
        }
    }
    *out = set;
    return set != NULL;
}

static PyObject *build_notes(const lr_notes *notes)
{
    PyObject *list = PyList_New(0);
    for (const lr_note *note = notes->items; note < notes->items + notes->count; note++) {
        append(&list,
               Py_BuildValue("NN", PyBool_FromLong(note->is_warning), build_text(note->text)));
    }
    return list;
}

static void close_set(PyObject *capsule)
{
    lr_set *set = PyCapsule_GetPointer(capsule, "lr_set");
    lr_set_close(set);
    free(set);
}

/* (handle, each role's name, type, rows, columns and scale, notes). Takes the sources. */
static PyObject *build_set(lr_set *set)
{
    lr_set *kept = malloc(sizeof *kept);
    PyObject *handle = kept ? PyCapsule_New(kept, "lr_set", close_set) : PyErr_NoMemory();
    if (!kept || !handle) {
        free(kept);
        lr_set_close(set);
        return NULL;
    }
    *kept = *set;
    PyObject *roles = PyList_New(0);
    for (size_t role = 0; role < ROLES; role++) {
        const lr_source *source = *role_of(kept, role);
        append(&roles, OR_NONE(source, Py_BuildValue("Nsnn(ddndd)n", build_text(source->name),
                                                     lr_type_name(source->type), source->rows,
                                                     source->columns, source->scale.gain,
                                                     source->scale.offset, source->infinities.count,
                                                     source->infinities.low,
                                                     source->infinities.high, source->last_axis)));
    }
    return Py_BuildValue("NNN", handle, roles, build_notes(&kept->notes));
}

static PyObject *open_set(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    library_call call = {0};
    PyObject *files, *options;
    int wants_groups;
    if (!PyArg_ParseTuple(arguments, "O!Op", &PyTuple_Type, &files, &options, &wants_groups)) {
        return NULL;
    }
    lr_settings *settings = read_settings(&call, LR_JOB_OPEN_SET, files, options);
    if (!settings) {
        return call_release(&call, NULL);
    }
    settings->set.wants_groups = wants_groups;
    lr_inputs inputs;
    bool ok = RUN(&call, lr_inputs_open(settings, &inputs, &call.error));
    return call_release(&call, ok ? build_set(&inputs.opened[0]) : NULL);
}

static PyObject *simulate(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    library_call call = {0};
    const char *scenario;
    PyObject *options;
    lr_settings *settings = PyArg_ParseTuple(arguments, "sO", &scenario, &options)
                                ? read_settings(&call, LR_JOB_SIMULATE, NULL, options)
                                : NULL;
    if (!settings) {
        return call_release(&call, NULL);
    }
    settings->simulation.scenario = scenario;
    lr_job_result result = {.job = LR_JOB_SIMULATE};
    lr_set set;
    if (!succeeded(lr_simulate_set(&settings->simulation, &set, &result.simulated, &call.error),
                   &call.error)) {
        return call_release(&call, NULL);
    }
    PyObject *opened = build_set(&set);
    return call_release(
        &call,
        opened ? Py_BuildValue("NN", opened, build_result(settings, &result, NULL, NULL)) : NULL);
}

/* Fills a contiguous array from the given corner. The package keeps other threads off the set. */
static PyObject *read_into(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    library_call call = {0};
    PyObject *handle, *array;
    size_t role, row, column;
    lr_matrix out;
    if (!PyArg_ParseTuple(arguments, "OO&O&O&O", &handle, to_size, &role, to_size, &row, to_size,
                          &column, &array) ||
        !call_hold_matrix(&call, array, PyBUF_RECORDS, &out)) {
        return call_release(&call, NULL);
    }
    lr_set *set = PyCapsule_GetPointer(handle, "lr_set");
    lr_source *source = set && role < ROLES ? *role_of(set, role) : NULL;
    if (!source || out.type != source->type || row > source->rows || column > source->columns ||
        out.rows > source->rows - row || out.columns > source->columns - column ||
        out.stride != out.columns * lr_type_size(out.type)) {
        return call_release(&call,
                            PyErr_Format(PyExc_ValueError, "the block lies outside the array"));
    }
    lr_range rows = {row, row + out.rows}, columns = {column, column + out.columns};
    bool ok = RUN(&call, source->read(source, rows, columns, (void *)out.data, &call.error));
    return call_release(&call, ok ? Py_NewRef(Py_None) : NULL);
}

static PyObject *check_unchanged(PyObject *Py_UNUSED(module), PyObject *handle)
{
    library_call call = {0};
    const lr_set *set = PyCapsule_GetPointer(handle, "lr_set");
    bool ok = set && RUN(&call, lr_set_check_unchanged(set, &call.error));
    return call_release(&call, ok ? Py_NewRef(Py_None) : NULL);
}

static PyObject *read_key(PyObject *Py_UNUSED(module), PyObject *text)
{
    library_call call = {0};
    const char *hex_or_path;
    lr_key key;
    bool ok = PyArg_Parse(text, "y", &hex_or_path) &&
              RUN(&call, lr_key_read(hex_or_path, &key, &call.error));
    return call_release(&call, ok ? Py_BuildValue("y#", key.bytes, key.size) : NULL);
}

PyMethodDef source_functions[] = {
    {"open_set", open_set, METH_VARARGS, NULL},
    {"simulate", simulate, METH_VARARGS, NULL},
    {"read_into", read_into, METH_VARARGS, NULL},
    {"check_unchanged", check_unchanged, METH_O, NULL},
    {"read_key", read_key, METH_O, NULL},
    {0},
};
