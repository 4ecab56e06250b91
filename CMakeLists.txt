cmake_minimum_required(VERSION 3.22)
project(leakrank VERSION 0.2.0 LANGUAGES NONE
        DESCRIPTION "Bound how many bits of a key are left after side-channel attacks")

option(LEAKRANK_TESTS "Build the tests and benchmarks" OFF)
option(LEAKRANK_PASSWORD_MODEL "Train the default password model from lists on PyPI" ON)
option(LEAKRANK_WERROR "Treat warnings as errors" OFF)
option(LEAKRANK_SANITIZE "Build with AddressSanitizer and UBSan" OFF)
option(LEAKRANK_FUZZ "Build the libFuzzer targets; needs clang and the tests" OFF)
option(LEAKRANK_MANYLINUX "For make wheel: link HDF5, matio and OpenBLAS from their archives" OFF)

include(cmake/check-packages.cmake)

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
    add_compile_options(-O2 -g1 -fsanitize=address,undefined,float-cast-overflow
                        -fno-sanitize-recover=all -fno-omit-frame-pointer)
    add_link_options(-fsanitize=address,undefined)
    # The tests start thousands of processes. Each then starts in two thirds of the time.
    add_link_options("$<$<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>:-no-pie>"
                     "$<$<C_COMPILER_ID:GNU>:-static-libasan;-static-libubsan>")
endif()
if(LEAKRANK_FUZZ)
    add_compile_options(-fsanitize=fuzzer-no-link)
endif()
if(LEAKRANK_MANYLINUX) # The maps tell scripts/wheel_licences.py which archives went in.
    add_link_options(LINKER:-Map=${PROJECT_BINARY_DIR}/$<TARGET_PROPERTY:NAME>.map)
endif()

include(GNUInstallDirs)
find_package(Threads REQUIRED)

add_subdirectory(src)
add_subdirectory(cli)
if(LEAKRANK_PASSWORD_MODEL AND (NOT CMAKE_CROSSCOMPILING OR CMAKE_CROSSCOMPILING_EMULATOR))
    include(cmake/password-model.cmake)
endif()
if(SKBUILD)
    add_subdirectory(python)
    return()
endif()
add_subdirectory(docs/figures)
# A sanitized build is not for installing.
if(NOT LEAKRANK_SANITIZE)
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
    # Python itself is not built with the sanitizers, so it could not load the extension.
    if(NOT LEAKRANK_SANITIZE AND NOT LEAKRANK_FUZZ AND NOT CMAKE_CROSSCOMPILING)
        add_subdirectory(python)
        add_subdirectory(tests/python)
    endif()
endif()
