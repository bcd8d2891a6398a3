# The extension. Any build compiles it where Python's headers are, so that it stays in step with the
# library, and `pip install` puts it in a wheel with the library and its programs.
find_package(Python 3.11 COMPONENTS Interpreter Development.Module QUIET)
if(NOT Python_FOUND)
  if(SKBUILD)
    message(FATAL_ERROR "The headers of Python 3.11 or later are missing (Debian: python3-dev)")
  endif()
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS extension/*.c)
add_library(python-core MODULE ${sources})
set_target_properties(python-core PROPERTIES
  PREFIX "" OUTPUT_NAME _core SUFFIX .abi3.so
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}
  INTERPROCEDURAL_OPTIMIZATION ${SIDEWIRE_LTO}
  INSTALL_RPATH "$ORIGIN/lib")
target_link_libraries(python-core PRIVATE sidewire Python::Module m)

if(NOT SKBUILD)
  return()
endif()

# A wheel holds no symbolic links, so the library's file has the name that programs ask for.
set_target_properties(sidewire PROPERTIES VERSION 0)
install(TARGETS python-core DESTINATION sidewire COMPONENT python)
install(TARGETS sidewire LIBRARY DESTINATION sidewire/lib COMPONENT python NAMELINK_SKIP)
install(TARGETS sidewire-tool DESTINATION sidewire/bin COMPONENT python)
get_property(helpers DIRECTORY ${PROJECT_SOURCE_DIR}/src PROPERTY BUILDSYSTEM_TARGETS)
list(REMOVE_ITEM helpers sidewire)
add_dependencies(python-core sidewire-tool ${helpers})
install(TARGETS ${helpers} DESTINATION sidewire/lib/sidewire COMPONENT python)
