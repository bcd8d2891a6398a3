add_library(test_links STATIC plan.c sockets.c)
target_link_libraries(test_links PUBLIC test_support)
sidewire_tests_here(test_links)

# Again, with encrypted links.
sidewire_test(test_model_encrypted env SIDEWIRE_ENCRYPT=1 $<TARGET_FILE:test_model> "*TCP*")
sidewire_test(test_tcp_encrypted env SIDEWIRE_ENCRYPT=1 $<TARGET_FILE:test_tcp> "*INLINE*")

# These reach inside the library.
set(greeting link/tcp/secret.c net/tls.c net/records.c net/encryption.c net/key.c net/address.c
  base/settings.c base/system.c base/error.c)
list(TRANSFORM greeting PREPEND ${PROJECT_SOURCE_DIR}/src/)
add_library(link_secrets STATIC ${greeting})
target_include_directories(link_secrets PRIVATE ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(link_secrets PUBLIC OpenSSL::SSL)
target_link_libraries(test_records PRIVATE link_secrets)
target_link_libraries(test_strangers PRIVATE link_secrets)

file(GLOB tcp CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/link/tcp/*.c)
target_sources(test_reading PRIVATE ${tcp} ${PROJECT_SOURCE_DIR}/src/base/poller.c)
target_link_libraries(test_reading PRIVATE link_secrets)
