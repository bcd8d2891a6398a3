sidewire_tests_here()

if(MPI_C_FOUND)
  add_executable(join_mpi join_mpi.c)
  target_link_libraries(join_mpi PRIVATE test_support MPI::MPI_C)
endif()

add_executable(join_job join_job.c)
target_link_libraries(join_job PRIVATE sidewire)
add_executable(unload unload.c)
target_include_directories(unload PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(unload PRIVATE ${CMAKE_DL_LIBS})

add_executable(soak soak.c soak_member.c)
target_link_libraries(soak PRIVATE test_support)
sidewire_test(test_soak soak 3 1 both)

# It runs before a sanitizer has started.
add_library(inject MODULE inject.c)
set_target_properties(inject PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_compile_options(inject PRIVATE -fno-sanitize=all)
target_link_libraries(inject PRIVATE ${CMAKE_DL_LIBS})
add_dependencies(test_injection inject)
target_link_libraries(test_injection PRIVATE services_support)
target_link_libraries(test_limits PRIVATE connect_support)
set_tests_properties(test_injection PROPERTIES COST 100) # long, so it starts first

sidewire_python_test(test_layers)
