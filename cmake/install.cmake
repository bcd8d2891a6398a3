# The installed tree refers to itself by relative paths only, so it can be moved.
include(CMakePackageConfigHelpers)

install(DIRECTORY include/sidewire DESTINATION include)
install(DIRECTORY DESTINATION lib/sidewire/plugins)
install(EXPORT sidewire NAMESPACE sidewire:: FILE sidewire-config.cmake DESTINATION lib/cmake/sidewire)
write_basic_package_version_file(sidewire-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/sidewire-config-version.cmake DESTINATION lib/cmake/sidewire)

configure_file(cmake/sidewire.pc.in sidewire.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/sidewire.pc DESTINATION lib/pkgconfig)
