# A toolchain file for arm64 Linux, which is what DPUs run. SIDEWIRE_SYSROOT in the environment names
# a directory with the arm64 OpenSSL and Jansson under usr/; without it they are taken from multiarch.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_C_COMPILER aarch64-linux-gnu-gcc)
# Only tests and kernels are C++, and the host's compilers must not be taken for these.
set(CMAKE_CXX_COMPILER "")
set(SIDEWIRE_CUDA OFF CACHE BOOL "")

set(root "$ENV{SIDEWIRE_SYSROOT}")
set(ENV{PKG_CONFIG_LIBDIR} ${root}/usr/lib/aarch64-linux-gnu/pkgconfig)
if(root)
  set(ENV{PKG_CONFIG_SYSROOT_DIR} ${root})
  set(CMAKE_FIND_ROOT_PATH ${root})
  set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
  set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
  set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
  set(CMAKE_C_FLAGS_INIT "-isystem ${root}/usr/include/aarch64-linux-gnu -isystem ${root}/usr/include")
endif()
