/* The GIL, Ctrl-C and exceptions around a call of the library. */
#include "binding.h"

#include <time.h>

/* Taking the GIL may wait for another thread's turn, so it is not done at every poll. */
static const double seconds_between_polls = 0.05;

struct scratch {
    struct scratch *next;
    Py_buffer held; /* unless its `obj` is NULL */
    max_align_t bytes[];
};

static double seconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static void forget_exception(library_call *call)
{
    for (size_t i = 0; i < 3; i++) {
        Py_CLEAR(call->raised[i]);
    }
}

/* Such as KeyboardInterrupt and SystemExit. */
static bool holds_exit(const library_call *call)
{
    return call->raised[0] && !PyErr_GivenExceptionMatches(call->raised[0], PyExc_Exception);
}

void call_keep_exception(library_call *call)
{
    if (holds_exit(call)) {
        PyErr_Clear();
        return;
    }
    PyObject *raised[3];
    PyErr_Fetch(&raised[0], &raised[1], &raised[2]);
    forget_exception(call);
    memcpy(call->raised, raised, sizeof raised);
}

static bool is_interrupted(void *user)
{
    library_call *call = user;
    if (!call->stopped && seconds_now() >= call->next_poll) {
        PyGILState_STATE state = PyGILState_Ensure();
        call->stopped = holds_exit(call);
        if (PyErr_CheckSignals() < 0) {
            call_keep_exception(call);
            call->stopped = true;
        }
        PyGILState_Release(state);
        call->next_poll = seconds_now() + seconds_between_polls;
    }
    return call->stopped;
}

void call_watch(library_call *call, lr_resources *resources)
{
    resources->interrupted = is_interrupted;
    resources->user = call;
}

void call_begin(library_call *call)
{
    call_watch(call, &call->resources);
    call->next_poll = seconds_now() + seconds_between_polls;
    call->thread = PyEval_SaveThread();
}

bool call_end(library_call *call, lr_status status)
{
    PyEval_RestoreThread(call->thread);
    if (status != LR_OK && call->raised[0]) {
        PyErr_Restore(call->raised[0], call->raised[1], call->raised[2]);
        memset(call->raised, 0, sizeof call->raised);
        return false;
    }
    return succeeded(status, &call->error);
}

bool succeeded(lr_status status, const lr_error *error)
{
    if (status != LR_OK) {
        PyErr_Format(status == LR_NO_MEMORY  ? PyExc_MemoryError
                     : status == LR_IO_ERROR ? PyExc_OSError
                                             : PyExc_ValueError,
                     "%s", error->message);
    }
    return status == LR_OK;
}

void *call_allocate(library_call *call, size_t count, size_t size)
{
    struct scratch *block =
        count < SIZE_MAX / 2 / size ? calloc(1, sizeof *block + count * size) : NULL;
    if (!block) {
        return PyErr_NoMemory();
    }
    block->next = call->scratch;
    call->scratch = block;
    return block->bytes;
}

bool call_hold_matrix(library_call *call, PyObject *object, int flags, lr_matrix *matrix)
{
    return call_allocate(call, 0, 1) &&
           PyObject_GetBuffer(object, &call->scratch->held, flags) == 0 &&
           matrix_of_buffer(&call->scratch->held, matrix);
}

PyObject *call_release(library_call *call, PyObject *result)
{
    /* The library may do without a source that fails, but a request to stop is never dropped. */
    if (call->raised[0] && (call->stopped || holds_exit(call))) {
        Py_CLEAR(result);
        PyErr_Restore(call->raised[0], call->raised[1], call->raised[2]);
    } else {
        forget_exception(call);
    }
    while (call->scratch) {
        struct scratch *block = call->scratch;
        call->scratch = block->next;
        PyBuffer_Release(&block->held);
        free(block);
    }
    return result;
}
