# Preloaded into a program, it serves large allocations from the shared heap. The sanitizers
# replace malloc themselves.
if(NOT SIDEWIRE_SANITIZE)
  add_library(sidewire-malloc MODULE malloc.c)
  sidewire_private(sidewire-malloc)
  set_target_properties(sidewire-malloc PROPERTIES PREFIX lib)
  # The compiler must not turn the code of these functions into calls to them.
  target_compile_options(sidewire-malloc PRIVATE -fno-builtin)
  target_link_libraries(sidewire-malloc PRIVATE ${CMAKE_DL_LIBS})
endif()
