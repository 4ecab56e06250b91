function(layer_sources variable)
    list(TRANSFORM ARGN APPEND /*.c)
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${ARGN})
    set(${variable} ${sources} PARENT_SCOPE)
endfunction()

# A program that only ranks needs nothing but libc.
layer_sources(rank_sources base kernels targets rank)
list(FILTER rank_sources EXCLUDE REGEX "/base/(blas|eigen)[.]c$")
add_library(leakrank_rank STATIC ${rank_sources})
target_include_directories(leakrank_rank PUBLIC ${PROJECT_SOURCE_DIR}/include PRIVATE .)
target_link_libraries(leakrank_rank PUBLIC Threads::Threads m)
set_source_files_properties(base/version.c PROPERTIES
                            COMPILE_DEFINITIONS LR_VERSION="${PROJECT_VERSION}")

# Only these files may use the wider instructions; they are chosen at run time.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
    file(GLOB avx2_sources CONFIGURE_DEPENDS kernels/*avx2.c)
    file(GLOB avx512_sources CONFIGURE_DEPENDS kernels/*avx512.c)
    set(avx2_flags -mavx2 -mfma -mbmi2)
    if(LEAKRANK_FUZZ) # With its sanitizers, clang is very slow to optimise these unrolled loops.
        list(APPEND avx2_flags -O0)
    endif()
    set(avx512_flags ${avx2_flags} -mavx512f -mavx512bw -mavx512dq -mavx512vl)
    set_source_files_properties(${avx2_sources} PROPERTIES COMPILE_OPTIONS "${avx2_flags}")
    set_source_files_properties(${avx512_sources} PROPERTIES COMPILE_OPTIONS "${avx512_flags}")
    set_property(SOURCE kernels/aes_ni.c PROPERTY COMPILE_OPTIONS -maes -mssse3)
    set_property(SOURCE kernels/aes_avx2.c kernels/aes_avx512.c
                 APPEND PROPERTY COMPILE_OPTIONS -maes -mvaes)
    set_property(SOURCE kernels/crc_avx2.c kernels/crc_avx512.c
                 APPEND PROPERTY COMPILE_OPTIONS -mvpclmulqdq)
endif()

pkg_check_modules(PASSWORD_LIBRARIES REQUIRED IMPORTED_TARGET GLOBAL libutf8proc zlib)
layer_sources(password_sources password)
add_library(leakrank_password STATIC ${password_sources})
target_include_directories(leakrank_password PRIVATE .)
target_link_libraries(leakrank_password PUBLIC leakrank_rank PRIVATE PkgConfig::PASSWORD_LIBRARIES)

pkg_check_modules(FORMAT_LIBRARIES REQUIRED IMPORTED_TARGET libzip libdeflate liblzf zlib blosc
                  libzstd)

# OpenBLAS is loaded when a job needs it, so it is not linked. Its folder is still searched.
pkg_check_modules(OPENBLAS REQUIRED openblas lapacke)
add_library(openblas_at_run_time INTERFACE)
target_include_directories(openblas_at_run_time SYSTEM INTERFACE ${OPENBLAS_INCLUDE_DIRS})
target_link_libraries(openblas_at_run_time INTERFACE ${CMAKE_DL_LIBS})
foreach(folder ${OPENBLAS_LIBRARY_DIRS})
    if(NOT folder IN_LIST CMAKE_C_IMPLICIT_LINK_DIRECTORIES)
        target_link_options(openblas_at_run_time INTERFACE LINKER:-rpath,${folder})
    endif()
endforeach()
set_property(SOURCE base/blas.c PROPERTY COMPILE_DEFINITIONS
    OPENBLAS_FILE="$<IF:$<BOOL:${LEAKRANK_MANYLINUX}>,$ORIGIN/libleakrank-blas.so,libopenblas.so.0>")

pkg_check_modules(OUTPUT_LIBRARIES REQUIRED IMPORTED_TARGET jansson nettle)

layer_sources(trace_sources io stages stats attacks jobs output)
list(FILTER trace_sources EXCLUDE REGEX "/src/io/helper/[^/]*$")
add_library(leakrank STATIC ${trace_sources} base/blas.c base/eigen.c)
target_include_directories(leakrank PRIVATE .)
add_library(trace_dependencies INTERFACE)
target_link_libraries(trace_dependencies INTERFACE PkgConfig::FORMAT_LIBRARIES PkgConfig::OUTPUT_LIBRARIES csv
                      bz2 openblas_at_run_time)
target_link_libraries(leakrank PUBLIC leakrank_rank PRIVATE trace_dependencies)

add_subdirectory(io/helper)
# For the constants of the file format.
set_property(SOURCE io/containers/mat_frames.c
             PROPERTY INCLUDE_DIRECTORIES ${HELPER_LIBRARIES_INCLUDE_DIRS})

# A program that links the static library may lie anywhere, so it also looks in the build tree.
# Nothing that we install does, as another user might later own that path. That is why the list is
# a target of its own, which the shared library does not take.
add_library(static_helper_folders OBJECT)
set_helper_folders(static_helper_folders ${helper_from_BINDIR} ${PROJECT_BINARY_DIR})
target_link_libraries(leakrank PRIVATE static_helper_folders)

# scripts/check-portability builds the library for a CPU whose libhdf5 is not at hand.
if(NOT CMAKE_CROSSCOMPILING)
    add_dependencies(leakrank leakrank_helper)
endif()
