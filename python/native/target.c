#include "binding.h"

static void free_target(PyObject *capsule)
{
    lr_target_free(PyCapsule_GetPointer(capsule, "lr_target"));
}

int to_target(PyObject *object, void *target)
{
    return (*(lr_target **)target = PyCapsule_GetPointer(object, "lr_target")) != NULL;
}

static PyObject *create_target(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    lr_target_options options = {0};
    lr_matrix table, model;
    PyObject *chosen;
    size_t subkeys[LR_MAX_SUBKEYS];
    int uses_ciphertexts;
    if (!PyArg_ParseTuple(arguments, "zO&zO&OO&p", &options.name, to_doubles, &table,
                          &options.model, to_doubles, &model, &chosen, to_size, &options.text_bytes,
                          &uses_ciphertexts) ||
        (chosen != Py_None &&
         !read_sizes(chosen, "subkeys", subkeys, LR_MAX_SUBKEYS, &options.subkey_count))) {
        return NULL;
    }
    options.subkeys = chosen != Py_None ? subkeys : NULL;
    options.table = table.data;
    options.table_guesses = table.rows;
    options.table_texts = table.columns;
    options.table_uses_ciphertexts = uses_ciphertexts;
    options.model_table = model.data;
    options.model_size = model.rows * model.columns;
    lr_target *target;
    lr_error error;
    if (!succeeded(lr_target_create(&options, &target, &error), &error)) {
        return NULL;
    }
    PyObject *handle = PyCapsule_New(target, "lr_target", free_target);
    if (!handle) {
        lr_target_free(target);
        return NULL;
    }
    const lr_target_info *info = lr_target_describe(target);
    return Py_BuildValue("NNN", handle, build_sizes(info->indices, info->subkeys),
                         PyBool_FromLong(info->uses_ciphertexts));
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
