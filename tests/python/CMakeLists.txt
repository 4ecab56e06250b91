# Each test_*.py is one test, of the package in the build tree. They share the command's helpers.
set(environment
    PYTHONPATH=${PROJECT_BINARY_DIR}/python:${PROJECT_SOURCE_DIR}/tests/cli
    LEAKRANK_EXECUTABLE=${PROJECT_BINARY_DIR}/leakrank PYTEST_DISABLE_PLUGIN_AUTOLOAD=1
    OPENBLAS_NUM_THREADS=1)
add_test(NAME python/keywords
         COMMAND ${LEAKRANK_PYTHON} ${PROJECT_SOURCE_DIR}/scripts/update-keywords --check)
set_tests_properties(python/keywords PROPERTIES ENVIRONMENT "${environment}")
file(GLOB python_tests CONFIGURE_DEPENDS test_*.py)
foreach(source ${python_tests})
    get_filename_component(name ${source} NAME_WE)
    add_test(NAME python/${name} COMMAND ${LEAKRANK_PYTHON} -m pytest ${source})
    set_tests_properties(python/${name} PROPERTIES ENVIRONMENT "${environment}")
endforeach()

# The manual: its examples, its links and its tables of options.
add_test(NAME docs/pages COMMAND ${LEAKRANK_PYTHON} -m pytest ${PROJECT_SOURCE_DIR}/tests/docs)
add_test(NAME docs/option_tables
         COMMAND ${LEAKRANK_PYTHON} ${PROJECT_SOURCE_DIR}/scripts/update-option-tables --check)
set_tests_properties(docs/pages docs/option_tables PROPERTIES ENVIRONMENT "${environment}")
