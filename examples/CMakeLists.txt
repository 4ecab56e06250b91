# Copy this folder to start a project of your own.
cmake_minimum_required(VERSION 3.22)
project(leakrank_examples LANGUAGES C)

if(PROJECT_IS_TOP_LEVEL)
    find_package(leakrank 0.2 REQUIRED)
endif()

add_executable(attack attack.c)
target_link_libraries(attack PRIVATE leakrank::leakrank)

add_executable(rank rank.c)
target_link_libraries(rank PRIVATE leakrank::rank)

add_executable(password password.c)
target_link_libraries(password PRIVATE leakrank::password)
