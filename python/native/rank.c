/* Ranks, and prepared tables. A table comes as a list of float64 arrays, whose rows are joined. */
#include "binding.h"

#include <leakrank/prepared.h>

static bool hold_doubles(library_call *call, PyObject *array, lr_matrix *out)
{
    if (!call_hold_matrix(call, array, PyBUF_RECORDS_RO, out)) {
        return false;
    }
    if (out->type != LR_F64 || (out->columns && out->stride != out->columns * sizeof(double))) {
        PyErr_SetString(PyExc_ValueError, "expected contiguous float64");
        return false;
    }
    return true;
}

static bool read_table(library_call *call, PyObject *arrays, lr_score_table *table)
{
    Py_ssize_t count = PyList_Size(arrays);
    lr_matrix *parts = count >= 0 ? call_allocate(call, (size_t)count, sizeof *parts) : NULL;
    if (!parts) {
        return false;
    }
    for (Py_ssize_t i = 0; i < count; i++) {
        if (!hold_doubles(call, PyList_GetItem(arrays, i), &parts[i])) {
            return false;
        }
        table->row_count += parts[i].rows;
    }
    lr_score_row *row = call_allocate(call, table->row_count, sizeof *row);
    table->rows = row;
    for (const lr_matrix *part = parts; row && part < parts + count; part++) {
        for (size_t r = 0; r < part->rows; r++) {
            *row++ = (lr_score_row){(const double *)part->data + r * part->columns, part->columns};
        }
    }
    return row != NULL;
}

static bool read_indices(library_call *call, PyObject *key, size_t rows, const size_t **out)
{
    Py_ssize_t length = PySequence_Size(key);
    if (length >= 0 && (size_t)length != rows) {
        PyErr_Format(PyExc_ValueError, "the key has %zd subkeys, but the table has %zu rows",
                     length, rows);
        return false;
    }
    size_t *indices = length >= 0 ? call_allocate(call, rows, sizeof *indices) : NULL;
    *out = indices;
    return indices && read_sizes(key, "key", indices, rows, &rows);
}

/* To parse the options takes about as long as a small rank, so the package keeps them parsed. */
typedef struct {
    lr_score_kind kind;
    lr_rank_options rank;
    lr_resources resources;
} parsed_options;

static PyObject *parse_rank_options(PyObject *Py_UNUSED(module), PyObject *given)
{
    library_call call = {0};
    const lr_settings *settings = read_settings(&call, LR_JOB_RANK, NULL, given);
    if (!settings) {
        return call_release(&call, NULL);
    }
    const parsed_options parsed = {
        settings->score_kind,
        settings->rank,
        {.threads = settings->resources.threads, .memory = settings->resources.memory}};
    return call_release(&call, Py_BuildValue("y#", &parsed, sizeof parsed));
}

/* Gives the bounds, and a warning that may be empty. */
static PyObject *rank(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    PyObject *table_list, *key_list;
    const char *bytes;
    Py_ssize_t size;
    parsed_options options;
    if (!PyArg_ParseTuple(arguments, "O!O!y#", &PyList_Type, &table_list, &PyList_Type, &key_list,
                          &bytes, &size)) {
        return NULL;
    }
    if (size != sizeof options) {
        return PyErr_Format(PyExc_TypeError, "expected parsed options");
    }
    memcpy(&options, bytes, sizeof options);
    library_call call = {.resources = options.resources};
    size_t count = (size_t)PyList_Size(table_list);
    lr_score_table *tables = call_allocate(&call, count, sizeof *tables);
    const size_t **keys = call_allocate(&call, count, sizeof *keys);
    bool ok = tables && keys;
    for (size_t i = 0; ok && i < count; i++) {
        PyObject *key = PyList_GetItem(key_list, (Py_ssize_t)i);
        tables[i].kind = options.kind;
        ok = key && read_table(&call, PyList_GetItem(table_list, (Py_ssize_t)i), &tables[i]) &&
             read_indices(&call, key, tables[i].row_count, &keys[i]);
    }
    const lr_keyed_tables keyed = {tables, keys, count, count > 1 ? "the batch" : "the table",
                                   .is_batch = count > 1};
    lr_ranking ranking;
    if (!ok || !RUN(&call, lr_rank_tables(&keyed, &options.rank, &call.resources, &ranking,
                                          &call.error))) {
        return call_release(&call, NULL);
    }
    PyObject *list = PyList_New(0);
    for (size_t i = 0; list && i < count; i++) {
        append(&list, build_bounds(&ranking.tables[i].bounds));
    }
    lr_ranking_free(&ranking);
    return call_release(&call, Py_BuildValue("Ns", list, ranking.warning.text));
}

static PyObject *enumerate(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    library_call call = {0};
    PyObject *arrays, *given;
    const lr_settings *settings = PyArg_ParseTuple(arguments, "OO", &arrays, &given)
                                      ? read_settings(&call, LR_JOB_ENUMERATE, NULL, given)
                                      : NULL;
    if (!settings) {
        return call_release(&call, NULL);
    }
    lr_score_table table = {.kind = settings->score_kind};
    lr_job_result result = {.job = LR_JOB_ENUMERATE};
    bool ok = read_table(&call, arrays, &table) &&
              RUN(&call, lr_enumerate(&table, &settings->enumerate, &call.resources,
                                      &result.enumeration, &call.error));
    return call_release(&call, ok ? build_result(settings, &result, NULL, NULL) : NULL);
}

static bool read_sorted_row(library_call *call, lr_score_row row, PyObject *counts,
                            lr_sorted_row *out)
{
    lr_matrix runs = {0};
    if (!counts ||
        (counts != Py_None && !call_hold_matrix(call, counts, PyBUF_RECORDS_RO, &runs))) {
        return false;
    }
    if (runs.data && (runs.type != LR_U64 || runs.rows != 1 || runs.columns != row.length)) {
        PyErr_SetString(PyExc_ValueError, "each score needs one count");
        return false;
    }
    *out = (lr_sorted_row){row.scores, runs.data, row.length};
    return true;
}

/* It shares these options with `rank`: --scores, --bits, --gamma and --memory. */
static PyObject *prepare(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    library_call call = {0};
    PyObject *arrays, *counts, *given;
    int trust_rows;
    const lr_settings *settings =
        PyArg_ParseTuple(arguments, "OOpO", &arrays, &counts, &trust_rows, &given)
            ? read_settings(&call, LR_JOB_RANK, NULL, given)
            : NULL;
    if (!settings) {
        return call_release(&call, NULL);
    }
    lr_prepare_options options = lr_prepare_defaults();
    options.bits = settings->rank.bits;
    options.gamma = settings->rank.gamma;
    options.trust_rows = trust_rows;
    lr_score_table table = {.kind = settings->score_kind};
    bool ok = read_table(&call, arrays, &table);
    lr_sorted_row *rows = ok ? call_allocate(&call, table.row_count, sizeof *rows) : NULL;
    ok = rows != NULL;
    for (size_t r = 0; ok && r < table.row_count; r++) {
        ok = read_sorted_row(&call, table.rows[r], PyList_GetItem(counts, (Py_ssize_t)r), &rows[r]);
    }
    lr_sorted_table sorted = {table.kind, rows, table.row_count};
    lr_prepared *prepared;
    if (!ok ||
        !RUN(&call, lr_prepare(&sorted, &options, &call.resources, &prepared, &call.error))) {
        return call_release(&call, NULL);
    }
    PyObject *stored = Py_BuildValue("y#", prepared, lr_prepared_size(prepared));
    lr_prepared_free(prepared);
    return call_release(&call, stored);
}

static void release_stored(PyObject *capsule)
{
    Py_XDECREF(PyCapsule_GetContext(capsule));
}

/* Gives a handle, which points into the bytes and keeps them alive, and the gap. */
static PyObject *view_prepared(PyObject *Py_UNUSED(module), PyObject *stored)
{
    char *bytes;
    Py_ssize_t size;
    const lr_prepared *prepared;
    lr_error error;
    if (PyBytes_AsStringAndSize(stored, &bytes, &size) < 0 ||
        !succeeded(lr_prepared_view(bytes, (size_t)size, &prepared, &error), &error)) {
        return NULL;
    }
    PyObject *handle = PyCapsule_New((void *)prepared, "lr_prepared", release_stored);
    if (handle) {
        PyCapsule_SetContext(handle, Py_NewRef(stored));
    }
    return Py_BuildValue("Nd", handle, lr_prepared_gap(prepared));
}

static PyObject *prepared_rank(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    PyObject *handle;
    double score;
    if (!PyArg_ParseTuple(arguments, "Od", &handle, &score)) {
        return NULL;
    }
    const lr_prepared *prepared = PyCapsule_GetPointer(handle, "lr_prepared");
    lr_rank_bounds bounds;
    lr_error error;
    bool ok = prepared && succeeded(lr_prepared_rank(prepared, score, &bounds, &error), &error);
    return ok ? build_bounds(&bounds) : NULL;
}

PyMethodDef rank_functions[] = {
    {"parse_rank_options", parse_rank_options, METH_O, NULL},
    {"rank", rank, METH_VARARGS, NULL},
    {"enumerate", enumerate, METH_VARARGS, NULL},
    {"prepare", prepare, METH_VARARGS, NULL},
    {"view_prepared", view_prepared, METH_O, NULL},
    {"prepared_rank", prepared_rank, METH_VARARGS, NULL},
    {0},
};
