# Trains the default password model from packaged lists, and installs it with their licences.
find_file(LEAKRANK_ZXCVBN_LISTS frequency_lists.py PATHS /usr/lib/python3/dist-packages/zxcvbn)
find_file(LEAKRANK_ZXCVBN_LICENCE python3-zxcvbn/copyright PATHS /usr/share/doc)
find_file(LEAKRANK_DICTIONARY american-english PATHS /usr/share/dict)
find_file(LEAKRANK_DICTIONARY_LICENCE wamerican/copyright PATHS /usr/share/doc)
find_program(LEAKRANK_BUILD_PYTHON python3)
foreach(needed ZXCVBN_LISTS ZXCVBN_LICENCE DICTIONARY DICTIONARY_LICENCE BUILD_PYTHON)
    if(NOT LEAKRANK_${needed})
        message(FATAL_ERROR "The default password model needs python3-zxcvbn and wamerican. Install "
                "them, set LEAKRANK_${needed}, or do without: -DLEAKRANK_PASSWORD_MODEL=OFF")
    endif()
endforeach()

set(model ${PROJECT_BINARY_DIR}/passwords.model)
set(unpack ${CMAKE_CURRENT_LIST_DIR}/unpack_lists.py)
set(word_options english_wikipedia female_names surnames us_tv_and_film male_names)
list(TRANSFORM word_options PREPEND --words=password-lists/)
add_custom_command(
    OUTPUT ${model}
    COMMAND ${LEAKRANK_BUILD_PYTHON} ${unpack} ${LEAKRANK_ZXCVBN_LISTS} password-lists
    COMMAND leakrank_cli password train password-lists/passwords --format ranked ${word_options}
            --dictionary ${LEAKRANK_DICTIONARY} -o ${model} > password-lists/summary
    DEPENDS leakrank_cli ${unpack} ${LEAKRANK_ZXCVBN_LISTS} ${LEAKRANK_DICTIONARY})
add_custom_target(password_model ALL DEPENDS ${model})

install(FILES ${model} DESTINATION ${CMAKE_INSTALL_DATADIR}/leakrank)
install(FILES ${LEAKRANK_ZXCVBN_LICENCE} TYPE DOC RENAME copyright.zxcvbn)
install(FILES ${LEAKRANK_DICTIONARY_LICENCE} TYPE DOC RENAME copyright.scowl)
