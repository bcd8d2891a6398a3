add_library(test_links STATIC plan.c sockets.c)
target_link_libraries(test_links PUBLIC test_support)
sidewire_tests_here(test_links)

# Again, with encrypted links.
sidewire_test(test_model_encrypted env SIDEWIRE_ENCRYPT=1 $<TARGET_FILE:test_model> "*TCP*")
sidewire_test(test_tcp_encrypted env SIDEWIRE_ENCRYPT=1 $<TARGET_FILE:test_tcp> "*INLINE*")
