# `fetch` compiles this for the MPIs that it installs. This build is for the system's MPI.
if(MPI_C_FOUND AND NOT CMAKE_CROSSCOMPILING)
  add_executable(bench-steps main.c library.c methods.c)
  target_link_libraries(bench-steps PRIVATE sidewire MPI::MPI_C ${CMAKE_DL_LIBS})
endif()
