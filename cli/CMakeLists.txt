pkg_check_modules(CLI_LIBRARIES REQUIRED IMPORTED_TARGET popt jansson nettle)

file(GLOB cli_sources CONFIGURE_DEPENDS *.c)
add_executable(leakrank_cli ${cli_sources})
set_target_properties(leakrank_cli PROPERTIES OUTPUT_NAME leakrank
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_link_libraries(leakrank_cli PRIVATE leakrank PkgConfig::CLI_LIBRARIES)
