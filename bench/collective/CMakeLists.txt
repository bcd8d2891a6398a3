# The same program for each MPI that is installed, since they share no ABI.
foreach(mpi openmpi mpich)
  find_program(MPICC_${mpi} mpicc.${mpi})
  if(MPICC_${mpi} AND NOT SIDEWIRE_SANITIZE AND NOT CMAKE_CROSSCOMPILING)
    set(source ${CMAKE_CURRENT_SOURCE_DIR}/overlap.c)
    add_custom_command(OUTPUT overlap.${mpi}
      COMMAND ${MPICC_${mpi}} -std=c11 -O2 -Wall -Wextra -D_GNU_SOURCE -I${PROJECT_SOURCE_DIR}/include
              ${source} $<TARGET_LINKER_FILE:sidewire> "-Wl,-rpath,$ORIGIN/../../lib" -o overlap.${mpi}
      DEPENDS ${source} sidewire
      VERBATIM)
    add_custom_target(overlap_${mpi} ALL DEPENDS overlap.${mpi})
  endif()
endforeach()
