/* What the files of the extension share. Only the package calls it, and the package keeps every
 * argument alive for the call. A function that returns bool, or is a converter for
 * PyArg_ParseTuple(), has set a Python exception when it fails. */
#ifndef PYTHON_BINDING_H
#define PYTHON_BINDING_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <leakrank/job.h>
#include <leakrank/tree.h>

#include <stdlib.h>
#include <string.h>

/* One call of the library. Start from all zeros, and end with call_release(). */
typedef struct {
    lr_resources resources;
    lr_error error;
    PyThreadState *thread;
    double next_poll;
    bool stopped;
    PyObject *raised[3]; /* by a callback or a signal handler; touched only under the GIL */
    struct scratch *scratch;
} library_call;

/* Runs an expression of type lr_status without the GIL, and tells whether it succeeded. */
#define RUN(call, expression) (call_begin(call), call_end(call, expression))
void call_begin(library_call *call);
bool call_end(library_call *call, lr_status status);

/* Lets Ctrl-C stop what runs with these resources, as it does with the call's own. */
void call_watch(library_call *call, lr_resources *resources);

/* Moves the thread's exception into the call, for call_end() to raise. */
void call_keep_exception(library_call *call);

/* Zeroed memory that lasts until call_release(). */
void *call_allocate(library_call *call, size_t count, size_t size);

/* The object's rows, whose buffer is held until call_release(). The object then can neither free
 * nor move them. `flags` is PyBUF_RECORDS_RO, or PyBUF_RECORDS for rows that will be written. */
bool call_hold_matrix(library_call *call, PyObject *object, int flags, lr_matrix *matrix);

/* Returns `result`. */
PyObject *call_release(library_call *call, PyObject *result);

/* Raises the exception that suits a failure. */
bool succeeded(lr_status status, const lr_error *error);

/* Converters. */
int to_size(PyObject *object, void *size);
int to_unsigned(PyObject *object, void *number);
int to_resources(PyObject *object, void *resources);
int to_type(PyObject *object, void *type);
int to_key(PyObject *object, void *key);
int to_bins(PyObject *object, void *bins);
int to_target(PyObject *object, void *target);

/* Valid for as long as the buffer is held. */
bool matrix_of_buffer(const Py_buffer *view, lr_matrix *matrix);

/* Copies a sequence of at most `most` indices. */
bool read_sizes(PyObject *sequence, const char *name, size_t *sizes, size_t most, size_t *count);

/* From the package's description of an array. It lasts as long as the call, and needs no closing.
 */
bool read_source(library_call *call, PyObject *description, lr_source **source);

/* Likewise, from a list of such or None: traces, plaintexts, ciphertexts, keys and groups. */
bool read_set(library_call *call, PyObject *sources, const lr_set **set);

/* `operands` is a tuple of bytes, or a set as above; or NULL. `options` maps the names of options
 * to bytes for their text, or to an array or a set as above. The settings last as long as the call.
 */
lr_settings *read_settings(library_call *call, lr_job_id job, PyObject *operands,
                           PyObject *options);

/* The options of each job that Python has. */
PyObject *build_option_table(void);

/* Builders return a new reference, or NULL with an exception. */
bool builders_start(void);
/* A copy as a NumPy array, or None if there is no data. */
PyObject *build_array(lr_array_view array);
PyObject *build_text(const char *text);
PyObject *build_sizes(const size_t *sizes, size_t count);
PyObject *build_bounds(const lr_rank_bounds *bounds);
/* Steals `item`. A failure clears the list. */
void append(PyObject **list, PyObject *item);

#define OR_NONE(condition, value) ((condition) ? (value) : Py_NewRef(Py_None))

/* The tree as dictionaries and lists, and a function that writes its JSON or its report when that
 * is asked for. It takes over what `result` points to, even if it fails. The notes, and the
 * warnings up to a NULL, are added to the tree; either may be NULL. */
PyObject *build_result(const lr_settings *settings, lr_job_result *result, const lr_notes *notes,
                       const char *const *warnings);

extern PyMethodDef source_functions[], target_functions[], rank_functions[], job_functions[],
    accumulator_functions[], password_functions[];

#endif
