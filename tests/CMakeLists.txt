pkg_check_modules(UNIT_LIBRARIES REQUIRED IMPORTED_TARGET cmocka gmp nettle)

# Each unit/test_*.c is a program; the other files there are helpers that all of them may use.
file(GLOB unit_tests CONFIGURE_DEPENDS unit/test_*.c)
file(GLOB unit_helpers CONFIGURE_DEPENDS unit/*.c)
list(REMOVE_ITEM unit_helpers ${unit_tests})
add_library(unit_helpers STATIC ${unit_helpers})
target_include_directories(unit_helpers PUBLIC ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(unit_helpers PUBLIC leakrank leakrank_password PkgConfig::UNIT_LIBRARIES
                      openblas_at_run_time)

foreach(source ${unit_tests})
    get_filename_component(name ${source} NAME_WE)
    add_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE unit_helpers)
    add_test(NAME ${name} COMMAND ${name})
endforeach()

# For scripts/check-portability. Naming the archive leaves out the libraries that it depends on.
add_executable(fingerprint portable/fingerprint.c)
target_include_directories(fingerprint PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(fingerprint PRIVATE $<TARGET_FILE:leakrank> leakrank_rank)
add_dependencies(fingerprint leakrank)

# Each cli/test_*.py is one test. A file that passes but skips something is listed as skipped.
set(LEAKRANK_PYTHON /usr/bin/python3 CACHE FILEPATH "A Python that has numpy and pytest")
set(skip_status 77)
set(cli_environment
    LEAKRANK_EXECUTABLE=${PROJECT_BINARY_DIR}/leakrank LEAKRANK_SANITIZE=${LEAKRANK_SANITIZE}
    LEAKRANK_SKIP_STATUS=${skip_status} PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 OPENBLAS_NUM_THREADS=1
    # Clearing shadow memory in place is faster than mapping it anew, and checks the same.
    ASAN_OPTIONS=clear_shadow_mmap_threshold=100000000)
file(GLOB cli_tests CONFIGURE_DEPENDS cli/test_*.py)
if(LEAKRANK_SANITIZE)
    # It checks only statistics, by many runs of code that other tests reach too.
    list(FILTER cli_tests EXCLUDE REGEX "test_compare_published\\.py$")
endif()
foreach(source ${cli_tests})
    get_filename_component(name ${source} NAME_WE)
    add_test(NAME cli/${name} COMMAND ${LEAKRANK_PYTHON} -m pytest ${source})
    set_tests_properties(cli/${name} PROPERTIES ENVIRONMENT "${cli_environment}"
                                                SKIP_RETURN_CODE ${skip_status})
endforeach()

add_subdirectory(fuzz)
