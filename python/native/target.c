#include "binding.h"

static void free_target(PyObject *capsule)
{
    lr_target_free(PyCapsule_GetPointer(capsule, "lr_target"));
}

int to_target(PyObject *object, void *target)
{
    return (*(lr_target **)target = PyCapsule_GetPointer(object, "lr_target")) != NULL;
}

/* The options are those that `snr` has for its target. Gives a handle, and the subkeys' indices. */
static PyObject *create_target(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    library_call call = {0};
    PyObject *options;
    size_t text_bytes;
    int uses_ciphertexts;
    lr_settings *settings =
        PyArg_ParseTuple(arguments, "OO&p", &options, to_size, &text_bytes, &uses_ciphertexts)
            ? read_settings(&call, LR_JOB_SNR, NULL, options)
            : NULL;
    lr_target *target;
    if (!settings || !RUN(&call, lr_target_open(&settings->target, text_bytes, uses_ciphertexts,
                                                &settings->resources, &target, &call.error))) {
        return call_release(&call, NULL);
    }
    PyObject *handle = PyCapsule_New(target, "lr_target", free_target);
    if (!handle) {
        lr_target_free(target);
        return call_release(&call, NULL);
    }
    const lr_target_info *info = lr_target_describe(target);
    return call_release(&call,
                        Py_BuildValue("NN", handle, build_sizes(info->indices, info->subkeys)));
}

static PyObject *true_subkeys(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    lr_target *target;
    lr_key key;
    size_t subkeys[LR_MAX_SUBKEYS];
    lr_error error;
    bool ok = PyArg_ParseTuple(arguments, "O&O&", to_target, &target, to_key, &key) &&
              succeeded(lr_target_subkeys(target, &key, subkeys, &error), &error);
    return ok ? build_sizes(subkeys, lr_target_describe(target)->subkeys) : NULL;
}

PyMethodDef target_functions[] = {
    {"create_target", create_target, METH_VARARGS, NULL},
    {"true_subkeys", true_subkeys, METH_VARARGS, NULL},
    {0},
};
