# Built where MPI is found. Open MPI leaks as it starts, so the sanitized build leaves it out.
option(LEAKRANK_MPI "Build leakrank-mpi, if MPI is installed" ON)
if(LEAKRANK_MPI AND NOT LEAKRANK_SANITIZE AND NOT SKBUILD AND NOT CMAKE_CROSSCOMPILING)
    find_package(MPI QUIET COMPONENTS C)
endif()
if(MPI_C_FOUND)
    add_executable(leakrank_mpi main.c ranks.c)
    set_target_properties(leakrank_mpi PROPERTIES OUTPUT_NAME leakrank-mpi
                          RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR} INSTALL_RPATH_USE_LINK_PATH ON)
    target_link_libraries(leakrank_mpi PRIVATE cli_commands MPI::MPI_C)
    # Only on request, so that the packages do not depend on MPI.
    install(TARGETS leakrank_mpi COMPONENT mpi EXCLUDE_FROM_ALL)
endif()
