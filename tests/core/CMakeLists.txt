sidewire_tests_here()

if(MPI_C_FOUND)
  add_executable(join_mpi join_mpi.c)
  target_link_libraries(join_mpi PRIVATE test_support MPI::MPI_C)
endif()
