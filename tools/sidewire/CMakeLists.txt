file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_executable(sidewire-tool ${sources})
set_target_properties(sidewire-tool PROPERTIES
  OUTPUT_NAME sidewire
  ENABLE_EXPORTS ON
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin
  INSTALL_RPATH "$ORIGIN/../lib")
target_include_directories(sidewire-tool PRIVATE .)
target_link_libraries(sidewire-tool PRIVATE
  sidewire PkgConfig::JANSSON Threads::Threads ${CMAKE_DL_LIBS} m)
install(TARGETS sidewire-tool RUNTIME DESTINATION bin)
