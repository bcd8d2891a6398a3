add_library(services_support STATIC support.c)
target_link_libraries(services_support PUBLIC connect_support PkgConfig::JANSSON)
target_compile_definitions(services_support PUBLIC PLUGIN_DIR="${CMAKE_CURRENT_BINARY_DIR}/plugins")
sidewire_tests_here(services_support)
foreach(test test_remote test_ps)
  add_dependencies(${test} test_plugin_errand)
endforeach()

# This one speaks the tunnel's protocol itself, with the library's own private code.
file(GLOB base_sources ${PROJECT_SOURCE_DIR}/src/base/*.c ${PROJECT_SOURCE_DIR}/src/net/*.c)
list(FILTER base_sources EXCLUDE REGEX "/(device|route)\\.c$")
target_sources(test_remote_input PRIVATE ${base_sources}
  ${PROJECT_SOURCE_DIR}/src/client/worker/remote_service.c ${PROJECT_SOURCE_DIR}/src/remote/handover.c
  ${PROJECT_SOURCE_DIR}/src/remote/tunnel.c)
target_link_libraries(test_remote_input PRIVATE OpenSSL::SSL ${CMAKE_DL_LIBS})

target_link_libraries(test_ps_gpu PRIVATE -Wl,--push-state,--no-as-needed stand_in_driver -Wl,--pop-state)
