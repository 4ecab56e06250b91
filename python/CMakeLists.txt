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
target_link_libraries(leakrank_python PRIVATE leakrank Python::Module)
target_link_options(leakrank_python PRIVATE LINKER:--exclude-libs,ALL)

if(SKBUILD)
    set_helper_folders(leakrank_python)
    install(TARGETS leakrank_python leakrank_helper DESTINATION leakrank COMPONENT python)
else()
    # The build tree holds the whole package, for the tests and the benchmarks.
    file(MAKE_DIRECTORY ${package})
    file(GLOB modules CONFIGURE_DEPENDS leakrank/*.py)
    foreach(module ${modules})
        get_filename_component(name ${module} NAME)
        file(CREATE_LINK ${module} ${package}/${name} SYMBOLIC)
    endforeach()
endif()
