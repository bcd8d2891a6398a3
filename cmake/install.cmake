# The installed tree refers to itself by relative paths only, so it can be moved.
include(CMakePackageConfigHelpers)

install(DIRECTORY include/sidewire DESTINATION include)
install(DIRECTORY DESTINATION lib/sidewire/plugins)
install(FILES systemd/sidewire.service DESTINATION lib/systemd/system)
install(EXPORT sidewire NAMESPACE sidewire:: FILE sidewire-config.cmake DESTINATION lib/cmake/sidewire)
write_basic_package_version_file(sidewire-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/sidewire-config-version.cmake DESTINATION lib/cmake/sidewire)

configure_file(cmake/sidewire.pc.in sidewire.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/sidewire.pc DESTINATION lib/pkgconfig)

if(NOT top_level)
  return()
endif()

install(DIRECTORY docs/ DESTINATION share/doc/sidewire/docs)
install(FILES README.md LICENSE DESTINATION share/doc/sidewire)
if(NOT CMAKE_CROSSCOMPILING AND NOT SIDEWIRE_SANITIZE)
  add_custom_command(OUTPUT sidewire.1
    COMMAND ${PROJECT_SOURCE_DIR}/scripts/man-page $<TARGET_FILE:sidewire-tool> > sidewire.1
    DEPENDS sidewire-tool sidewire-service scripts/man-page)
  add_custom_target(man-page ALL DEPENDS sidewire.1)
  install(FILES ${PROJECT_BINARY_DIR}/sidewire.1 DESTINATION share/man/man1)
endif()

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The Sidewire authors")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "moves a program's data while the program computes")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "Offloaded messages, one-sided operations and collectives.")
set(CPACK_DEBIAN_PACKAGE_SECTION libs)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_STRIP_FILES ON)
include(CPack)
