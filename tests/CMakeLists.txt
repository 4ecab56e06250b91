pkg_check_modules(UNIT_LIBRARIES REQUIRED IMPORTED_TARGET cmocka gmp)

# Each unit/test_*.c is a program; the other files there are helpers that all of them may use.
file(GLOB unit_tests CONFIGURE_DEPENDS unit/test_*.c)
file(GLOB unit_helpers CONFIGURE_DEPENDS unit/*.c)
list(REMOVE_ITEM unit_helpers ${unit_tests})
add_library(unit_helpers STATIC ${unit_helpers})
target_include_directories(unit_helpers PUBLIC ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(unit_helpers PUBLIC leakrank PkgConfig::UNIT_LIBRARIES)

foreach(source ${unit_tests})
    get_filename_component(name ${source} NAME_WE)
    add_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE unit_helpers)
    add_test(NAME ${name} COMMAND ${name})
endforeach()
