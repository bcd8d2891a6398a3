# The programs that bench/run measures beside `sidewire perf`. None is installed.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)

add_executable(bench-floors floors.c)
add_executable(bench-blocks blocks.c)
target_link_libraries(bench-blocks PRIVATE sidewire)
add_executable(bench-idle idle.c)
target_link_libraries(bench-idle PRIVATE sidewire)
add_executable(bench-idle-costs idle_costs.c)
target_link_libraries(bench-idle-costs PRIVATE sidewire)
add_executable(bench-peers-memory peers_memory.c)
target_link_libraries(bench-peers-memory PRIVATE sidewire)
add_executable(bench-tls-floor tls_floor.c)
target_link_libraries(bench-tls-floor PRIVATE OpenSSL::SSL)
add_library(bench-allocations MODULE allocations.c)
set_target_properties(bench-allocations PROPERTIES
  PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)

add_subdirectory(steps)
