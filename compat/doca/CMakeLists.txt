# The DOCA source interface: one library, which DOCA's library names are links to. All of it lives
# in a directory of its own, so that a real DOCA is never shadowed.
set(place lib/sidewire/doca)
set(built ${PROJECT_BINARY_DIR}/${place})
set(parts common argp comch dma rdma gpunetio)

# Unlike Jansson, json-c reads the comments that option files have.
pkg_check_modules(JSON_C IMPORTED_TARGET json-c>=0.15)
if(NOT JSON_C_FOUND)
  message(WARNING "json-c 0.15 or later is missing, so the DOCA layer is left out")
  return()
endif()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.c)
if(UCX_FOUND)
  list(APPEND parts urom)
else()
  message(STATUS "UCX is missing, and DOCA UROM's interface needs its headers")
  list(FILTER sources EXCLUDE REGEX "/urom/[^/]*$")
endif()

# Of Sidewire's own sources it shares only containers: everything else is the public API.
set(containers ${PROJECT_SOURCE_DIR}/src/base/map.c)
add_library(sidewire-doca SHARED ${sources} ${containers})
set_target_properties(sidewire-doca PROPERTIES
  SOVERSION 0
  LIBRARY_OUTPUT_DIRECTORY ${built}
  INSTALL_RPATH "$ORIGIN/../..;$ORIGIN/../../.." # the second for when it is found in lib64
  INTERPROCEDURAL_OPTIMIZATION ${SIDEWIRE_LTO})
target_include_directories(sidewire-doca
  PUBLIC include ${UCX_INCLUDE_DIRS}
  PRIVATE src ${PROJECT_SOURCE_DIR}/src)
target_compile_options(sidewire-doca PRIVATE -fno-semantic-interposition -Wmissing-prototypes)
target_link_libraries(sidewire-doca PUBLIC sidewire PRIVATE PkgConfig::JSON_C Threads::Threads)

add_library(doca_gpunetio_device STATIC device_archive.c)
set_target_properties(doca_gpunetio_device PROPERTIES ARCHIVE_OUTPUT_DIRECTORY ${built})
install(TARGETS sidewire-doca doca_gpunetio_device DESTINATION ${place})
install(DIRECTORY include DESTINATION ${place})

# Builds that take DOCA's prefix, rather than its pkg-config files, look in lib64.
file(MAKE_DIRECTORY ${built}/lib64)
list(TRANSFORM parts REPLACE ".+" "libdoca_\\0.so" OUTPUT_VARIABLE names)
foreach(name ${names} libsidewire-doca.so.0 libdoca_gpunetio_device.a)
  file(CREATE_LINK ../${name} ${built}/lib64/${name} SYMBOLIC)
  install(FILES ${built}/lib64/${name} DESTINATION ${place}/lib64)
endforeach()

foreach(part ${parts})
  set(requires "")
  if(part STREQUAL urom)
    set(requires ucx)
  endif()
  configure_file(doca.pc.in doca-${part}.pc @ONLY)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/doca-${part}.pc DESTINATION ${place}/pkgconfig)
  file(CREATE_LINK libsidewire-doca.so.0 ${built}/libdoca_${part}.so SYMBOLIC)
  install(FILES ${built}/libdoca_${part}.so DESTINATION ${place})
endforeach()

if(UCX_FOUND)
  file(GLOB adapter_sources CONFIGURE_DEPENDS worker/*.c)
  add_library(doca-urom MODULE ${adapter_sources} ${containers})
  set_target_properties(doca-urom PROPERTIES
    PREFIX ""
    LIBRARY_OUTPUT_DIRECTORY ${SIDEWIRE_PRIVATE_DIR}/plugins
    INSTALL_RPATH "$ORIGIN/../doca;$ORIGIN/../..")
  target_include_directories(doca-urom PRIVATE src ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(doca-urom PRIVATE sidewire-doca)
  install(TARGETS doca-urom DESTINATION lib/sidewire/plugins)
endif()

add_executable(bench-doca-write bench/write.c)
set_target_properties(bench-doca-write PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)
target_include_directories(bench-doca-write PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_compile_options(bench-doca-write PRIVATE -O3) # so that its loops over the data are vectorized
target_link_libraries(bench-doca-write PRIVATE sidewire-doca)
