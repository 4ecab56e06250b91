# leakrank-helper, the only code that is linked with libhdf5 and matio. It compiles the few files
# that it shares with the library itself, so that the library's target can depend on this one.
pkg_check_modules(HELPER_LIBRARIES REQUIRED IMPORTED_TARGET hdf5 matio liblzf)
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(leakrank_helper ${sources} ../file.c ../hex.c ../reorder.c ../shape.c ../spool.c)
set_target_properties(leakrank_helper PROPERTIES OUTPUT_NAME leakrank-helper
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR} INSTALL_RPATH_USE_LINK_PATH ON)
target_include_directories(leakrank_helper PRIVATE ${PROJECT_SOURCE_DIR}/src
                           ${FORMAT_LIBRARIES_INCLUDE_DIRS})
target_link_libraries(leakrank_helper PRIVATE leakrank_rank)
if(LEAKRANK_MANYLINUX)
    # Debian's shared libhdf5 would bring curl, and with it two dozen libraries for networks.
    target_include_directories(leakrank_helper SYSTEM PRIVATE ${HELPER_LIBRARIES_INCLUDE_DIRS})
    target_link_directories(leakrank_helper PRIVATE ${HELPER_LIBRARIES_LIBRARY_DIRS})
    target_link_libraries(leakrank_helper PRIVATE libmatio.a libhdf5.a lzf sz z m)
else()
    target_link_libraries(leakrank_helper PRIVATE PkgConfig::HELPER_LIBRARIES)
endif()
set_property(SOURCE main.c PROPERTY COMPILE_DEFINITIONS SANITIZED=$<BOOL:${LEAKRANK_SANITIZE}>)

# Makes `target` look for the helper beside itself, and then in the given folders. If it links the
# static library, the linker takes this list and leaves out the library's own.
function(set_helper_folders target)
    list(TRANSFORM ARGN REPLACE ".+" "\"\\0/\", " OUTPUT_VARIABLE folders)
    list(JOIN folders "" folders)
    set(source ${PROJECT_BINARY_DIR}/helper_folders/${target}.c)
    file(CONFIGURE OUTPUT ${source} @ONLY
         CONTENT "const char *const lr_helper_folders[] = {\"\", @folders@0};\n")
    target_sources(${target} PRIVATE ${source})
endfunction()

# Installed files find it from their own place, so that the tree may be moved.
foreach(folder BINDIR LIBDIR)
    file(RELATIVE_PATH way ${CMAKE_INSTALL_FULL_${folder}} ${CMAKE_INSTALL_FULL_LIBEXECDIR}/leakrank)
    set(helper_from_${folder} ${way} CACHE INTERNAL "")
endforeach()
