/* What the files of the extension share. Only the package calls it, and the package keeps every
 * argument alive for the call. A function that returns bool, or is a converter for
 * PyArg_ParseTuple(), has set a Python exception when it fails. */
#ifndef PYTHON_BINDING_H
#define PYTHON_BINDING_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <leakrank/doubts.h>
#include <leakrank/formats.h>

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

/* Moves the thread's exception into the call, for call_end() to raise. */
void call_keep_exception(library_call *call);

/* Zeroed memory that lasts until call_release(). */
void *call_allocate(library_call *call, size_t count, size_t size);

/* Returns `result`. */
PyObject *call_release(library_call *call, PyObject *result);

/* Raises the exception that suits a failure. */
bool succeeded(lr_status status, const lr_error *error);

/* Converters. */
int to_size(PyObject *object, void *size); /* None is LR_TO_END and LR_AUTOMATIC */
int to_unsigned(PyObject *object, void *number);
int to_range(PyObject *object, void *range);
int to_resources(PyObject *object, void *resources);
int to_signal(PyObject *object, void *options);
int to_type(PyObject *object, void *type);
int to_key(PyObject *object, void *key);
int to_bins(PyObject *object, void *bins);
int to_matrix(PyObject *object, void *matrix);
int to_doubles(PyObject *object, void *matrix); /* without gaps between the rows */
int to_target(PyObject *object, void *target);

/* Copies a sequence of at most `most` indices. */
bool read_sizes(PyObject *sequence, const char *name, size_t *sizes, size_t most, size_t *count);

/* From a tuple of the package's sources or None: traces, plaintexts, ciphertexts, keys and groups.
 * The sources last as long as the call, and need no closing. */
bool read_set(library_call *call, PyObject *sources, lr_set *set);

/* Builders return a new reference, or NULL with an exception. */
bool builders_start(void);
/* An instance of a class in leakrank.results, from Py_BuildValue()'s tuple or dictionary. */
PyObject *build_record(const char *class_name, const char *format, ...);
PyObject *build_vector(const double *data, size_t count);
PyObject *build_text(const char *text);
PyObject *build_sizes(const size_t *sizes, size_t count);
PyObject *build_bounds(const lr_rank_bounds *bounds);
PyObject *build_tables(const lr_scores *scores);
PyObject *build_verdict(lr_verdict verdict);
PyObject *build_preprocessing(const lr_signal_facts *facts);
/* Steals `item`. A failure clears the list. */
void append(PyObject **list, PyObject *item);

#define OR_NONE(condition, value) ((condition) ? (value) : Py_NewRef(Py_None))

/* A job's result, which is kept so that its report is written only if it is asked for. */
typedef struct {
    enum { ATTACK, TTEST, SNR, COMPARISON } kind;
    union {
        lr_attack_result attack;
        lr_ttest_result ttest;
        lr_snr_result snr;
        lr_comparison comparison;
    };
} job_result;

/* A function that gives the report. It owns what `result` points to, which a failure frees. */
PyObject *build_reporter(job_result *result);

extern PyMethodDef source_functions[], target_functions[], rank_functions[], attack_functions[],
    detect_functions[], compare_functions[], accumulator_functions[];

#endif
