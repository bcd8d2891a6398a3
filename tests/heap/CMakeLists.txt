sidewire_tests_here()

if(TARGET sidewire-malloc)
  # Its fork handlers are registered before the preload's constructor runs.
  add_library(early_handlers SHARED early_handlers.c)
  add_executable(preloaded preloaded.c)
  target_compile_options(preloaded PRIVATE -fno-builtin)
  target_link_libraries(preloaded PRIVATE test_support early_handlers)
  add_dependencies(preloaded sidewire-malloc)
endif()
