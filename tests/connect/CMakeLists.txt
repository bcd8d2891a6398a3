add_library(connect_support STATIC support.c)
target_link_libraries(connect_support PUBLIC test_support)
sidewire_tests_here(connect_support)

add_executable(across_hosts across_hosts.c)
target_link_libraries(across_hosts PRIVATE test_support)
