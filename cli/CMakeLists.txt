pkg_check_modules(CLI_LIBRARIES REQUIRED IMPORTED_TARGET popt jansson)

file(GLOB cli_sources CONFIGURE_DEPENDS *.c)
list(REMOVE_ITEM cli_sources ${CMAKE_CURRENT_SOURCE_DIR}/main.c)
add_library(cli_commands OBJECT ${cli_sources})
target_link_libraries(cli_commands PUBLIC leakrank leakrank_password PkgConfig::CLI_LIBRARIES)
set_helper_folders(cli_commands ${helper_from_BINDIR})

# The installed command finds the default model from its own place, so that the tree may be moved.
file(RELATIVE_PATH data_folder ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_DATADIR}/leakrank)
set_property(SOURCE password_check.c PROPERTY COMPILE_DEFINITIONS DATA_FOLDER="${data_folder}")

add_executable(leakrank_cli main.c)
set_target_properties(leakrank_cli PROPERTIES OUTPUT_NAME leakrank
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_link_libraries(leakrank_cli PRIVATE cli_commands)

add_subdirectory(mpi)
