# The library is every C file here but the modules' and the helper programs'.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX "/(link/ucx|net/rdmacm|bootstrap/pmix|place/hwloc|programs)/[^/]*$")

add_library(sidewire SHARED ${sources})
add_library(sidewire::sidewire ALIAS sidewire)
set_target_properties(sidewire PROPERTIES
  VERSION ${PROJECT_VERSION} SOVERSION 0
  INTERPROCEDURAL_OPTIMIZATION ${SIDEWIRE_LTO}
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/sidewire.map)
target_include_directories(sidewire
  PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>
  PRIVATE .)
# Built-in plugins call the same exported functions as users' do, and should not pay for that.
target_compile_options(sidewire PRIVATE -fno-semantic-interposition -Wmissing-prototypes)
# Joining two fields into one wide load stalls when they were stored one by one a moment before.
target_compile_options(sidewire PRIVATE $<$<C_COMPILER_ID:GNU>:-fno-tree-slp-vectorize>)
target_link_options(sidewire PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/sidewire.map LINKER:-Bsymbolic-functions
  LINKER:--as-needed)
# Its threads and modules may outlive a dlclose() of whatever loaded it.
target_link_options(sidewire PRIVATE LINKER:-z,nodelete)
target_link_libraries(sidewire PRIVATE Threads::Threads OpenSSL::SSL ${CMAKE_DL_LIBS} m)
install(TARGETS sidewire EXPORT sidewire LIBRARY DESTINATION lib)

foreach(program service worker)
  add_executable(sidewire-${program} programs/${program}.c)
  sidewire_private(sidewire-${program})
endforeach()

if(UCX_FOUND)
  file(GLOB ucx_sources CONFIGURE_DEPENDS link/ucx/*.c)
  add_library(link-ucx MODULE ${ucx_sources} base/map.c)
  sidewire_private(link-ucx)
  target_link_libraries(link-ucx PRIVATE PkgConfig::UCX)
  set_target_properties(link-ucx PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
endif()

if(RDMACM_FOUND)
  add_library(pipe-rdmacm MODULE net/rdmacm/pipe.c net/address.c base/settings.c)
  sidewire_private(pipe-rdmacm)
  target_link_libraries(pipe-rdmacm PRIVATE PkgConfig::RDMACM)
endif()

if(PMIX_FOUND)
  add_library(bootstrap-pmix MODULE bootstrap/pmix/pmix.c)
  sidewire_private(bootstrap-pmix)
  target_link_libraries(bootstrap-pmix PRIVATE PkgConfig::PMIX)
  set_target_properties(bootstrap-pmix PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
endif()

if(HWLOC_FOUND)
  add_library(place-hwloc MODULE place/hwloc/near.c)
  sidewire_private(place-hwloc)
  target_link_libraries(place-hwloc PRIVATE PkgConfig::HWLOC)
  set_target_properties(place-hwloc PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
endif()
