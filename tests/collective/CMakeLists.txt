sidewire_tests_here()

if(MPI_C_FOUND)
  add_executable(beside_mpi beside_mpi.c)
  target_link_libraries(beside_mpi PRIVATE test_support MPI::MPI_C)
endif()
set_property(TEST test_collectives_beside_mpi APPEND PROPERTY ENVIRONMENT "MPIEXEC=${MPIEXEC_EXECUTABLE}")
