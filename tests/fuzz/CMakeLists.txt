# It reaches inside the library, so it links the objects; and it finds little without a sanitizer.
if(NOT SIDEWIRE_SANITIZE MATCHES address)
  return()
endif()

add_executable(fuzz fuzz.c $<TARGET_OBJECTS:sidewire>)
target_include_directories(fuzz PRIVATE ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(fuzz PRIVATE $<TARGET_PROPERTY:sidewire,LINK_LIBRARIES>)
if(SIDEWIRE_SANITIZE MATCHES fuzzer)
  target_link_options(fuzz PRIVATE -fsanitize=fuzzer)
  # Optimizing its many instrumented loops takes clang minutes.
  set_source_files_properties(${PROJECT_SOURCE_DIR}/src/plugins/collective/reduce.c
    TARGET_DIRECTORY sidewire PROPERTIES COMPILE_OPTIONS -O0)
else()
  target_sources(fuzz PRIVATE seeded.c)
endif()
sidewire_test(test_fuzz fuzz -runs=1000 -seed=1)
