set(targets npy npz trs lecroy chipwhisperer text_traces text_texts text_key text_scores
            text_subkeys text_index file_name hdf5_chunk mat_frames option columns hex
            keysight_bin tektronix
            zarr compressed password_model banned password)

set(seeds ${PROJECT_BINARY_DIR}/seeds)
set(file_makers ${PROJECT_SOURCE_DIR}/tests/cli)
add_custom_command(
    OUTPUT ${seeds}/made
    COMMAND ${CMAKE_COMMAND} -E env PYTHONPATH=${file_makers} ${LEAKRANK_PYTHON}
            ${CMAKE_CURRENT_SOURCE_DIR}/make_corpus.py ${seeds}
    COMMAND ${CMAKE_COMMAND} -E touch ${seeds}/made
    DEPENDS make_corpus.py ${file_makers}/instrument_files.py VERBATIM)
add_custom_target(seeds ALL DEPENDS ${seeds}/made)

pkg_check_modules(FUZZ_LIBRARIES REQUIRED IMPORTED_TARGET libzip libdeflate)
add_library(fuzz_driver STATIC driver.c targets.c passwords.c)
target_include_directories(fuzz_driver PUBLIC ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(fuzz_driver PUBLIC leakrank leakrank_password PkgConfig::FUZZ_LIBRARIES)

add_executable(replay replay.c)
target_link_libraries(replay PRIVATE fuzz_driver)
foreach(target ${targets})
    add_test(NAME fuzz/${target} COMMAND replay ${target} ${seeds}/${target})
endforeach()

# Compiled in every build, so that it is checked and linted.
add_library(fuzz_entry OBJECT libfuzzer.c)
target_link_libraries(fuzz_entry PUBLIC fuzz_driver)
if(LEAKRANK_FUZZ)
    add_custom_target(fuzzers DEPENDS seeds)
    foreach(target ${targets})
        add_executable(fuzz_${target})
        target_link_libraries(fuzz_${target} PRIVATE fuzz_entry)
        target_link_options(fuzz_${target} PRIVATE -fsanitize=fuzzer)
        add_dependencies(fuzzers fuzz_${target})
    endforeach()
endif()
