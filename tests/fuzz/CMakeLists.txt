# Each C file here is a target for libFuzzer, which scripts/fuzz builds and runs. Other builds only
# compile them, so that they keep up with the private headers.
file(GLOB targets CONFIGURE_DEPENDS *.c)
file(GLOB rig CONFIGURE_DEPENDS rig/*.c)
if(NOT UCX_FOUND)
  list(FILTER targets EXCLUDE REGEX "/packets\\.c$")
endif()
if(NOT UCX_FOUND OR NOT TARGET sidewire-doca)
  list(FILTER targets EXCLUDE REGEX "/service_files\\.c$")
endif()
include_directories(. ${UCX_INCLUDE_DIRS} ${JANSSON_INCLUDE_DIRS})
foreach(folder src include tools/sidewire compat/doca/src compat/doca/include)
  include_directories(${PROJECT_SOURCE_DIR}/${folder})
endforeach()

if(NOT SIDEWIRE_SANITIZE MATCHES fuzzer)
  if(NOT SIDEWIRE_SANITIZE)
    add_library(fuzz_sources OBJECT ${targets} ${rig})
    target_compile_options(fuzz_sources PRIVATE -O0)
  endif()
  return()
endif()

# Optimizing its many instrumented loops takes clang minutes.
set_source_files_properties(${PROJECT_SOURCE_DIR}/src/plugins/collective/reduce.c
  TARGET_DIRECTORY sidewire PROPERTIES COMPILE_OPTIONS -O0)

# The targets reach inside the library, so they take what they need of its objects.
add_library(fuzzed STATIC ${rig} $<TARGET_OBJECTS:sidewire> $<TARGET_OBJECTS:sidewire-tool>
  $<$<TARGET_EXISTS:sidewire-doca>:$<TARGET_OBJECTS:sidewire-doca>>)
target_link_libraries(fuzzed PUBLIC $<TARGET_PROPERTY:sidewire,LINK_LIBRARIES> PkgConfig::JANSSON)

add_custom_target(fuzz)
foreach(source ${targets})
  get_filename_component(name ${source} NAME_WE)
  add_executable(fuzz_${name} ${source})
  target_link_libraries(fuzz_${name} PRIVATE fuzzed)
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer LINKER:--undefined=LLVMFuzzerTestOneInput)
  add_dependencies(fuzz fuzz_${name})
  foreach(file ${source} ${rig})
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
    file(READ ${file} text)
    string(REGEX MATCHALL "MOCK\\([^,]*, [a-z_]+" mocks "${text}")
    list(TRANSFORM mocks REPLACE ".*, " "LINKER:--wrap=")
    target_link_options(fuzz_${name} PRIVATE ${mocks})
  endforeach()
endforeach()
if(UCX_FOUND)
  target_sources(fuzz_packets PRIVATE ${PROJECT_SOURCE_DIR}/src/link/ucx/receive.c)
endif()
