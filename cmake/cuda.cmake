# CUDA is optional. The library never needs it: only kernels do, in examples, tests and benchmarks.
option(SIDEWIRE_CUDA "Build the kernels, where there is a CUDA compiler" ON)
include(CheckLanguage)

# The device header is C++, and is also tested on CPU threads.
check_language(CXX)
if(CMAKE_CXX_COMPILER)
  enable_language(CXX)
  set(CMAKE_CXX_STANDARD 17)
  add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wshadow>")
  if(SIDEWIRE_WERROR)
    add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-Werror>)
  endif()
endif()

# CUDA and the host's sanitizers want the same addresses. Kernels have compute-sanitizer instead.
if(SIDEWIRE_CUDA AND NOT SIDEWIRE_SANITIZE)
  check_language(CUDA)
else()
  set(CMAKE_CUDA_COMPILER "")
endif()
if(CMAKE_CUDA_COMPILER)
  if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
    # PTX, which the driver compiles for whichever GPU it finds.
    set(CMAKE_CUDA_ARCHITECTURES 75-virtual CACHE STRING "The GPUs to build kernels for")
  endif()
  enable_language(CUDA)
  set(CMAKE_CUDA_STANDARD 17)
  add_compile_options("$<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=-Wall,-Wextra>")
  if(SIDEWIRE_WERROR)
    add_compile_options("$<$<COMPILE_LANGUAGE:CUDA>:--Werror=all-warnings;-Xcompiler=-Werror>")
  endif()

  # The tests of `sidewire perf` that have kernels. The tool itself provides the calls of perf.h.
  add_library(perf-gpu MODULE tools/sidewire/perf/gpu_latency.cu tools/sidewire/perf/gpu_scatter.cu
    tools/sidewire/perf/gpu_stream.cu)
  set_target_properties(perf-gpu PROPERTIES
    PREFIX "" OUTPUT_NAME gpu
    LIBRARY_OUTPUT_DIRECTORY ${SIDEWIRE_PRIVATE_DIR}/perf
    INSTALL_RPATH "$ORIGIN/../..")
  target_include_directories(perf-gpu PRIVATE tools/sidewire)
  target_link_libraries(perf-gpu PRIVATE sidewire)
  install(TARGETS perf-gpu DESTINATION lib/sidewire/perf)
endif()
