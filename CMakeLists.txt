cmake_minimum_required(VERSION 3.22)
project(leakrank VERSION 0.1.0 LANGUAGES C
        DESCRIPTION "Bound how many bits of a key are left after side-channel attacks")

option(LEAKRANK_TESTS "Build the tests and benchmarks" OFF)
option(LEAKRANK_WERROR "Treat warnings as errors" OFF)
option(LEAKRANK_SANITIZE "Build with AddressSanitizer and UBSan" OFF)
option(LEAKRANK_FUZZ "Build the libFuzzer targets; needs clang and the tests" OFF)

if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# No fused multiply-add unless the source asks for it: every CPU must round alike.
add_compile_options(-ffp-contract=off -fno-math-errno -Wall -Wextra -Wshadow -Wvla -Wformat=2
                    -Wstrict-prototypes -Wmissing-prototypes)
add_compile_definitions(_GNU_SOURCE _FILE_OFFSET_BITS=64)
if(LEAKRANK_WERROR)
    add_compile_options(-Werror)
endif()
if(LEAKRANK_SANITIZE)
    add_compile_options(-O1 -g -fsanitize=address,undefined,float-cast-overflow
                        -fno-sanitize-recover=all -fno-omit-frame-pointer)
    add_link_options(-fsanitize=address,undefined)
endif()
if(LEAKRANK_FUZZ)
    add_compile_options(-fsanitize=fuzzer-no-link)
endif()

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)

add_subdirectory(src)
add_subdirectory(cli)
add_subdirectory(docs/figures)
# A wheel installs only the Python package, and a sanitized build is not for installing.
if(NOT SKBUILD AND NOT LEAKRANK_SANITIZE)
    include(cmake/install.cmake)
    include(cmake/deb.cmake)
    if(LEAKRANK_TESTS)
        add_subdirectory(examples)
    endif()
endif()
if(LEAKRANK_TESTS)
    enable_testing()
    add_subdirectory(tests)
    add_subdirectory(bench)
endif()
