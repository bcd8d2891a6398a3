# Compiler settings, and where things are built. The build tree has the same shape as an installed
# one, because the library finds its helpers by their place beside it.
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(SIDEWIRE_PRIVATE_DIR ${PROJECT_BINARY_DIR}/lib/sidewire)

add_compile_definitions(_GNU_SOURCE)
add_compile_options("$<$<COMPILE_LANGUAGE:C>:-Wall;-Wextra;-Wshadow;-Wvla>")
if(SIDEWIRE_WERROR)
  add_compile_options($<$<COMPILE_LANGUAGE:C>:-Werror>)
endif()

if(SIDEWIRE_SANITIZE)
  set(SIDEWIRE_LTO OFF)
  add_compile_options(
    "$<$<COMPILE_LANGUAGE:C,CXX>:-fsanitize=${SIDEWIRE_SANITIZE};-fno-sanitize-recover=all;-fno-omit-frame-pointer>")
  add_link_options(-fsanitize=${SIDEWIRE_SANITIZE})
  # ThreadSanitizer ignores fences. Ours order wake-ups, and data goes by release and acquire.
  add_compile_options($<$<COMPILE_LANG_AND_ID:C,GNU>:-Wno-tsan> $<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-tsan>)
endif()

if(SIDEWIRE_LTO)
  include(CheckIPOSupported)
  check_ipo_supported(RESULT SIDEWIRE_LTO LANGUAGES C)
endif()

# Puts a helper program or module in the library's private directory, here and when installed.
function(sidewire_private target)
  set_target_properties(${target} PROPERTIES
    PREFIX ""
    LIBRARY_OUTPUT_DIRECTORY ${SIDEWIRE_PRIVATE_DIR}
    RUNTIME_OUTPUT_DIRECTORY ${SIDEWIRE_PRIVATE_DIR}
    INSTALL_RPATH "$ORIGIN/..")
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(${target} PRIVATE sidewire)
  install(TARGETS ${target} DESTINATION lib/sidewire)
endfunction()
