# Preloaded into the tool, to make the library misbehave.
add_library(test_perf_faults MODULE faults.c)
target_link_libraries(test_perf_faults PRIVATE sidewire ${CMAKE_DL_LIBS})
set_target_properties(test_perf_faults PROPERTIES
  PREFIX "" OUTPUT_NAME faults LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

add_library(test_perf_module MODULE module.c)
target_include_directories(test_perf_module PRIVATE ${PROJECT_SOURCE_DIR}/tools/sidewire)
target_link_libraries(test_perf_module PRIVATE sidewire)
set_target_properties(test_perf_module PROPERTIES
  PREFIX "" OUTPUT_NAME module LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

sidewire_tests_here()

sidewire_python_test(test_perf -v)
sidewire_python_test(test_bench -v)
