include(CMakePackageConfigHelpers)

# Installed files go on finding libraries that are outside the system's folders, as on a cluster.
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)

foreach(program leakrank_cli leakrank_mpi)
    if(TARGET ${program})
        set_target_properties(${program} PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
        install(TARGETS ${program})
    endif()
endforeach()
install(TARGETS leakrank_helper DESTINATION ${CMAKE_INSTALL_LIBEXECDIR}/leakrank)
install(DIRECTORY include/leakrank TYPE INCLUDE)
install(FILES LICENSE TYPE DOC RENAME copyright)
install(FILES README.md TYPE DOC)
install(DIRECTORY docs examples TYPE DOC PATTERN figures/CMakeLists.txt EXCLUDE
        PATTERN draw_figures.c EXCLUDE)

# The .pc files find the tree from their own place, so that the prefix can be chosen at install time.
foreach(folder LIBDIR INCLUDEDIR DATADIR)
    file(RELATIVE_PATH pc_${folder} ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig
         ${CMAKE_INSTALL_FULL_${folder}})
endforeach()

# Links lib<name>.so from the objects of static libraries, so that nothing is compiled twice. Each
# is whole in itself, because one shared library cannot call another's hidden functions.
function(install_shared_library name)
    cmake_parse_arguments(PARSE_ARGV 1 library "" "EXPORT_NAME;DESCRIPTION;VARIABLE" "FROM;NEEDS")
    list(TRANSFORM library_FROM REPLACE ".+" "$<TARGET_OBJECTS:\\0>" OUTPUT_VARIABLE objects)
    set(target ${name}-shared)
    add_library(${target} SHARED ${objects})
    add_dependencies(${target} ${library_FROM})
    add_library(leakrank::${library_EXPORT_NAME} ALIAS ${target})
    target_include_directories(${target} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
    target_link_libraries(${target} PRIVATE ${library_NEEDS} Threads::Threads m)
    target_link_options(${target} PRIVATE LINKER:--no-undefined LINKER:-Bsymbolic-functions)
    # Before 1.0, each minor version may change the ABI.
    set_target_properties(${target} PROPERTIES
        OUTPUT_NAME ${name} EXPORT_NAME ${library_EXPORT_NAME} VERSION ${PROJECT_VERSION}
        SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR} LINKER_LANGUAGE C
        LIBRARY_OUTPUT_DIRECTORY lib)
    install(TARGETS ${target} EXPORT leakrank INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
    configure_file(cmake/library.pc.in ${name}.pc @ONLY)
    install(FILES ${PROJECT_BINARY_DIR}/${name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()

install_shared_library(leakrank EXPORT_NAME leakrank DESCRIPTION "${PROJECT_DESCRIPTION}"
                       FROM leakrank leakrank_password leakrank_rank
                       NEEDS trace_dependencies PkgConfig::PASSWORD_LIBRARIES)
set_helper_folders(leakrank-shared ${helper_from_LIBDIR})
# In the build tree, that library finds the helper beside itself.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
file(CREATE_LINK ../leakrank-helper ${PROJECT_BINARY_DIR}/lib/leakrank-helper SYMBOLIC)
install_shared_library(leakrank-rank EXPORT_NAME rank DESCRIPTION "Bound a key's rank from scores"
                       FROM leakrank_rank)
install_shared_library(leakrank-password EXPORT_NAME password DESCRIPTION "Rate a password's strength"
                       FROM leakrank_password leakrank_rank NEEDS PkgConfig::PASSWORD_LIBRARIES
                       VARIABLE "model=\${pcfiledir}/${pc_DATADIR}/leakrank/passwords.model")

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/leakrank)
install(EXPORT leakrank NAMESPACE leakrank:: FILE leakrankConfig.cmake DESTINATION ${package_folder})
# A new soname asks only for a new build: source written for an earlier minor version compiles.
write_basic_package_version_file(leakrankConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/leakrankConfigVersion.cmake DESTINATION ${package_folder})

function(install_generated kind name folder)
    set(file ${PROJECT_BINARY_DIR}/generated.${kind})
    add_custom_command(OUTPUT ${file} COMMAND leakrank_cli --generate ${kind} > ${file}
                       DEPENDS leakrank_cli)
    add_custom_target(generated_${kind} ALL DEPENDS ${file})
    install(FILES ${file} DESTINATION ${folder} RENAME ${name})
endfunction()

if(NOT CMAKE_CROSSCOMPILING OR CMAKE_CROSSCOMPILING_EMULATOR)
    install_generated(man leakrank.1 ${CMAKE_INSTALL_MANDIR}/man1)
    install_generated(bash leakrank ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
    install_generated(zsh _leakrank ${CMAKE_INSTALL_DATADIR}/zsh/site-functions)
    install_generated(fish leakrank.fish ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d)
endif()
