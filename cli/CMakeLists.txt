pkg_check_modules(CLI_LIBRARIES REQUIRED IMPORTED_TARGET popt jansson nettle)

file(GLOB cli_sources CONFIGURE_DEPENDS *.c)
list(REMOVE_ITEM cli_sources ${CMAKE_CURRENT_SOURCE_DIR}/main.c)
add_library(cli_commands OBJECT ${cli_sources})
target_link_libraries(cli_commands PUBLIC leakrank PkgConfig::CLI_LIBRARIES)

add_executable(leakrank_cli main.c)
set_target_properties(leakrank_cli PROPERTIES OUTPUT_NAME leakrank
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_link_libraries(leakrank_cli PRIVATE cli_commands)

add_subdirectory(mpi)
