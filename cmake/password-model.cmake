# Trains the default password model from packaged lists, and installs it with their licences.
find_file(LEAKRANK_ZXCVBN_LISTS frequency_lists.py PATHS /usr/lib/python3/dist-packages/zxcvbn)
find_file(LEAKRANK_ZXCVBN_LICENCE python3-zxcvbn/copyright PATHS /usr/share/doc)
find_file(LEAKRANK_DICTIONARY american-english PATHS /usr/share/dict)
find_file(LEAKRANK_DICTIONARY_LICENCE wamerican/copyright PATHS /usr/share/doc)
find_path(LEAKRANK_FORTUNES platitudes PATHS /usr/share/games/fortunes)
find_file(LEAKRANK_FORTUNES_LICENCE fortunes/copyright PATHS /usr/share/doc)
find_path(LEAKRANK_BOOKS de_DE/Text.php PATHS /usr/share/php/Faker/Provider)
find_file(LEAKRANK_BOOKS_LICENCE php-faker/copyright PATHS /usr/share/doc)
find_program(LEAKRANK_BUILD_PYTHON python3)
foreach(needed ZXCVBN_LISTS ZXCVBN_LICENCE DICTIONARY DICTIONARY_LICENCE FORTUNES FORTUNES_LICENCE
        BOOKS BOOKS_LICENCE BUILD_PYTHON)
    if(NOT LEAKRANK_${needed})
        message(FATAL_ERROR "The default password model needs python3-zxcvbn, wamerican, fortunes "
                "and php-faker. Install them, set LEAKRANK_${needed}, or do without: "
                "-DLEAKRANK_PASSWORD_MODEL=OFF")
    endif()
endforeach()

# Counts a language's words, and its pairs that occur at least `least` times, in the given texts.
function(add_language name least)
    set(count ${CMAKE_CURRENT_LIST_DIR}/count_words.py)
    set(counted ${PROJECT_BINARY_DIR}/password-lists/${name})
    add_custom_command(
        OUTPUT ${counted}
        COMMAND ${LEAKRANK_BUILD_PYTHON} ${count} ${counted} ${least} ${ARGN}
        DEPENDS ${count} ${ARGN})
    set(languages ${languages} ${counted} PARENT_SCOPE)
endfunction()

# Each is named, as packages under other licences share the folder.
set(sayings art computers cookie definitions drugs education food fortunes humorists kids law
    literature love magic medicine men-women miscellaneous news people pets platitudes politics
    riddles science songs-poems sports startrek tao wisdom work)
list(TRANSFORM sayings PREPEND ${LEAKRANK_FORTUNES}/)
add_language(en 1 ${sayings})
# Only the books that are in the public domain. The package's others are share-alike.
foreach(book cs_CZ de_DE es_ES fr_FR hu_HU nl_NL pl_PL pt_BR)
    add_language(${book} 2 ${LEAKRANK_BOOKS}/${book}/Text.php)
endforeach()
list(TRANSFORM languages PREPEND --language= OUTPUT_VARIABLE language_options)

set(model ${PROJECT_BINARY_DIR}/passwords.model)
set(unpack ${CMAKE_CURRENT_LIST_DIR}/unpack_lists.py)
set(word_options english_wikipedia female_names surnames us_tv_and_film male_names)
list(TRANSFORM word_options PREPEND --words=password-lists/)
add_custom_command(
    OUTPUT ${model}
    COMMAND ${LEAKRANK_BUILD_PYTHON} ${unpack} ${LEAKRANK_ZXCVBN_LISTS} password-lists
    COMMAND leakrank_cli password train password-lists/passwords --format ranked ${word_options}
            ${language_options} --dictionary ${LEAKRANK_DICTIONARY} -o ${model}
            > password-lists/summary
    DEPENDS leakrank_cli ${unpack} ${LEAKRANK_ZXCVBN_LISTS} ${LEAKRANK_DICTIONARY} ${languages})
add_custom_target(password_model ALL DEPENDS ${model})

install(FILES ${model} DESTINATION ${CMAKE_INSTALL_DATADIR}/leakrank)
install(FILES ${LEAKRANK_ZXCVBN_LICENCE} TYPE DOC RENAME copyright.zxcvbn)
install(FILES ${LEAKRANK_DICTIONARY_LICENCE} TYPE DOC RENAME copyright.scowl)
install(FILES ${LEAKRANK_FORTUNES_LICENCE} TYPE DOC RENAME copyright.fortunes)
install(FILES ${LEAKRANK_BOOKS_LICENCE} TYPE DOC RENAME copyright.faker)
