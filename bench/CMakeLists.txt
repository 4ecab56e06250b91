file(GLOB programs CONFIGURE_DEPENDS *.c)
foreach(source ${programs})
    get_filename_component(name ${source} NAME_WE)
    add_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE leakrank)
endforeach()

# What these compare with is not public.
target_sources(time_standard_mia PRIVATE ${PROJECT_SOURCE_DIR}/tests/unit/plain_mia.c)
target_include_directories(time_standard_mia PRIVATE ${PROJECT_SOURCE_DIR}/src
                           ${PROJECT_SOURCE_DIR}/tests/unit)
target_include_directories(time_prepared PRIVATE ${PROJECT_SOURCE_DIR}/src)

pkg_check_modules(NETTLE REQUIRED IMPORTED_TARGET nettle)
target_include_directories(time_enumerate PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(time_enumerate PRIVATE PkgConfig::NETTLE)

target_link_libraries(time_password PRIVATE leakrank_password zxcvbn)
