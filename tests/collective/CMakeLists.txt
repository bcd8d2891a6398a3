add_library(collective_forms STATIC forms.c)
target_link_libraries(collective_forms PUBLIC test_support)
sidewire_tests_here(collective_forms)

if(MPI_C_FOUND)
  add_executable(beside_mpi beside_mpi.c)
  target_link_libraries(beside_mpi PRIVATE test_support MPI::MPI_C)
endif()
set_property(TEST test_collectives_beside_mpi APPEND PROPERTY ENVIRONMENT "MPIEXEC=${MPIEXEC_EXECUTABLE}")

# As in ../gpu: once for a GPU, and once with CPU threads for kernels.
sidewire_kernel_test(collectives kernel test_support)

add_executable(two_levels two_levels.c)
target_link_libraries(two_levels PRIVATE collective_forms)

# The simulator carries out the library's own schedules.
set(schedules topology.c schedule.c within_host.c exchange.c relay.c ../../base/map.c)
list(TRANSFORM schedules PREPEND ${PROJECT_SOURCE_DIR}/src/plugins/collective/)
target_sources(test_schedules PRIVATE simulator.c ${schedules})
add_executable(large_alltoall large_alltoall.c simulator.c ${schedules})
target_compile_definitions(large_alltoall PRIVATE DIGESTS)
target_link_libraries(large_alltoall PRIVATE test_support)
