# One build of the extension serves every Python from 3.11 on.
if(NOT SKBUILD)
    set(Python_EXECUTABLE ${LEAKRANK_PYTHON})
endif()
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)

set(package ${CMAKE_CURRENT_BINARY_DIR}/leakrank)
file(GLOB native_sources CONFIGURE_DEPENDS native/*.c)
add_library(leakrank_python MODULE ${native_sources})
set_target_properties(leakrank_python PROPERTIES PREFIX "" OUTPUT_NAME _native SUFFIX .abi3.so
                      LIBRARY_OUTPUT_DIRECTORY ${package})
target_compile_definitions(leakrank_python PRIVATE Py_LIMITED_API=0x030B0000)
target_link_libraries(leakrank_python PRIVATE leakrank leakrank_password Python::Module)
target_link_options(leakrank_python PRIVATE LINKER:--exclude-libs,ALL)
if(TARGET password_model)
    add_dependencies(leakrank_python password_model)
endif()

# Every build knows this target, so that it is linted.
add_library(leakrank-blas MODULE EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/cmake/bundled_blas.c)
target_include_directories(leakrank-blas PRIVATE ../include ../src)
target_link_libraries(leakrank-blas PRIVATE openblas_at_run_time)
if(LEAKRANK_MANYLINUX)
    pkg_get_variable(openblas_folder openblas libdir)
    target_link_libraries(leakrank-blas PRIVATE ${openblas_folder}/libopenblas.a -l:libgfortran.so.5
                          Threads::Threads m)
    # With -Bsymbolic it calls only itself, whatever other BLAS the process has loaded.
    target_link_options(leakrank-blas PRIVATE LINKER:-Bsymbolic,--no-undefined,-z,noexecstack)
    add_dependencies(leakrank_python leakrank-blas)
    install(TARGETS leakrank-blas DESTINATION leakrank COMPONENT python)
endif()

if(SKBUILD)
    set_helper_folders(leakrank_python)
    install(TARGETS leakrank_python leakrank_cli leakrank_helper DESTINATION leakrank
            COMPONENT python)
    install(FILES _leakrank_command.py DESTINATION . COMPONENT python)
else()
    # The build tree holds the whole package, for the tests and the benchmarks.
    file(MAKE_DIRECTORY ${package})
    file(CREATE_LINK ../../passwords.model ${package}/passwords.model SYMBOLIC)
    file(GLOB modules CONFIGURE_DEPENDS leakrank/*.py)
    foreach(module ${modules})
        get_filename_component(name ${module} NAME)
        file(CREATE_LINK ${module} ${package}/${name} SYMBOLIC)
    endforeach()
endif()
