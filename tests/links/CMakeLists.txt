add_library(test_links STATIC plan.c sockets.c)
target_link_libraries(test_links PUBLIC test_support)
sidewire_tests_here(test_links)

# Again, with encrypted links.
foreach(name model tcp)
  sidewire_test(test_${name}_encrypted env SIDEWIRE_ENCRYPT=1 $<TARGET_FILE:test_${name}> "*TCP*")
endforeach()
