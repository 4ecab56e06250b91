add_executable(draw_figures draw_figures.c)
target_include_directories(draw_figures PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(draw_figures PRIVATE leakrank)
