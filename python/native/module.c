#include "binding.h"

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "leakrank._native", .m_size = -1};

PyMODINIT_FUNC PyInit__native(void); // NOLINT(bugprone-reserved-identifier)

PyMODINIT_FUNC PyInit__native(void) // NOLINT(bugprone-reserved-identifier)
{
    PyMethodDef *tables[] = {source_functions,
                             target_functions,
                             rank_functions,
                             job_functions,
                             accumulator_functions,
                             password_functions,
                             NULL};
    PyObject *module = builders_start() ? PyModule_Create(&definition) : NULL;
    PyObject *options = module ? build_option_table() : NULL;
    bool ok = options && PyModule_AddObjectRef(module, "OPTIONS", options) == 0 &&
              PyModule_AddStringConstant(module, "VERSION", lr_version()) == 0 &&
              PyModule_AddIntConstant(module, "PILOT_TRACES", LR_PILOT_TRACES) == 0;
    Py_XDECREF(options);
    for (PyMethodDef **table = tables; ok && *table; table++) {
        ok = PyModule_AddFunctions(module, *table) == 0;
    }
    if (!ok) {
        Py_CLEAR(module);
    }
    return module;
}
