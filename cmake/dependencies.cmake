find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(OpenSSL 1.1.1 REQUIRED)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)

# Without one of these the rest still builds, and says what is missing when it is needed.
pkg_check_modules(UCX IMPORTED_TARGET ucx>=1.13)
if(SIDEWIRE_PMIX)
  pkg_check_modules(PMIX IMPORTED_TARGET pmix)
endif()
pkg_check_modules(CMOCKA IMPORTED_TARGET cmocka)
if(SIDEWIRE_EXAMPLES OR SIDEWIRE_TESTS)
  find_package(MPI COMPONENTS C)
endif()
