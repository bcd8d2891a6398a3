add_library(connect_support STATIC support.c)
target_link_libraries(connect_support PUBLIC test_support)
sidewire_tests_here(connect_support)

add_executable(across_hosts across_hosts.c)
target_link_libraries(across_hosts PRIVATE test_support)
add_dependencies(test_zero_copy stand_in_driver)

set(sources net/device.c net/address.c base/settings.c base/error.c)
list(TRANSFORM sources PREPEND ${PROJECT_SOURCE_DIR}/src/)
add_executable(describe_route describe_route.c ${sources})
target_include_directories(describe_route PRIVATE ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/include)

if(MPI_C_FOUND)
  add_executable(launched launched.c)
  target_link_libraries(launched PRIVATE test_support MPI::MPI_C)
endif()
