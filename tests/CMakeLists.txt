# Each test_*.c or test_*.sh here is one test program. A folder with its own CMakeLists.txt adds more.
if(NOT CMOCKA_FOUND)
  message(STATUS "cmocka is missing, so the tests are not built")
  return()
endif()

file(GLOB support_sources CONFIGURE_DEPENDS support/*.c)
add_library(test_support STATIC ${support_sources} ${PROJECT_SOURCE_DIR}/tools/sidewire/launch.c)
target_include_directories(test_support PUBLIC . ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/tools)
target_compile_definitions(test_support PUBLIC BUILD_DIR="${PROJECT_BINARY_DIR}")
target_link_libraries(test_support PUBLIC sidewire PkgConfig::CMOCKA Threads::Threads m)

# sidewire_test(NAME COMMAND...): exit status 77 means skipped, and the test has said why.
# LeakSanitizer's guess at where a loaded library's thread-local data lies can crash it.
function(sidewire_test name)
  add_test(NAME ${name} COMMAND ${ARGN})
  set_tests_properties(${name} PROPERTIES
    TIMEOUT 300
    SKIP_RETURN_CODE 77
    ENVIRONMENT "BUILD_DIR=${PROJECT_BINARY_DIR};SOURCE_DIR=${PROJECT_SOURCE_DIR};SANITIZE=${SIDEWIRE_SANITIZE};LSAN_OPTIONS=intercept_tls_get_addr=0")
endfunction()

find_package(Python3 COMPONENTS Interpreter)
function(sidewire_python_test name)
  if(Python3_FOUND)
    sidewire_test(${name} ${Python3_EXECUTABLE} -B ${CMAKE_CURRENT_SOURCE_DIR}/${name}.py ${ARGN})
  else()
    sidewire_test(${name} sh -c "echo skipped: python3 is missing && exit 77")
  endif()
endfunction()

# Runs FILE.cu on CPU threads as test_cpu_threads_NAME, and on a GPU as test_gpu_NAME.
function(sidewire_kernel_test name file library)
  if(CMAKE_CXX_COMPILER)
    file(CONFIGURE OUTPUT ${file}.cpp CONTENT "#include \"${CMAKE_CURRENT_SOURCE_DIR}/${file}.cu\"\n")
    add_executable(test_cpu_threads_${name} ${CMAKE_CURRENT_BINARY_DIR}/${file}.cpp)
    target_link_libraries(test_cpu_threads_${name} PRIVATE ${library} stand_in_driver)
    sidewire_test(test_cpu_threads_${name} test_cpu_threads_${name})
  endif()
  if(CMAKE_CUDA_COMPILER)
    add_executable(test_gpu_${name} ${file}.cu)
    target_compile_options(test_gpu_${name} PRIVATE --extended-lambda)
    target_link_libraries(test_gpu_${name} PRIVATE ${library})
    sidewire_test(test_gpu_${name} test_gpu_${name})
  else()
    sidewire_test(test_gpu_${name} sh -c "echo 'skipped: built without a CUDA compiler' && exit 77")
  endif()
endfunction()

# Builds and adds the test_*.c and test_*.sh of the current folder, and its plugins/*.c.
function(sidewire_tests_here)
  file(GLOB programs CONFIGURE_DEPENDS test_*.c)
  foreach(source ${programs})
    get_filename_component(name ${source} NAME_WE)
    add_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE test_support ${ARGN})
    sidewire_test(${name} ${name})
  endforeach()

  file(GLOB scripts CONFIGURE_DEPENDS test_*.sh)
  foreach(script ${scripts})
    get_filename_component(name ${script} NAME_WE)
    sidewire_test(${name} bash ${script})
  endforeach()

  file(GLOB plugins CONFIGURE_DEPENDS plugins/*.c)
  foreach(source ${plugins})
    get_filename_component(name ${source} NAME_WE)
    add_library(test_plugin_${name} MODULE ${source})
    set_target_properties(test_plugin_${name} PROPERTIES
      PREFIX "" OUTPUT_NAME ${name} LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/plugins)
    target_link_libraries(test_plugin_${name} PRIVATE sidewire ${ARGN})
  endforeach()
endfunction()

sidewire_tests_here()

file(GLOB folders CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(list_file ${folders})
  get_filename_component(folder ${list_file} DIRECTORY)
  add_subdirectory(${folder})
endforeach()
