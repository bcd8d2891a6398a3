if(NOT TARGET sidewire-doca)
  return()
endif()

add_library(doca_test_kit STATIC kit.c end.c)
target_link_libraries(doca_test_kit PUBLIC test_support sidewire-doca)
sidewire_tests_here(doca_test_kit)

# One source of kernels, for a GPU and for CPU threads with the stand-in driver.
sidewire_kernel_test(doca kernels doca_test_kit)

if(UCX_FOUND)
  add_subdirectory(urom)
else()
  sidewire_test(test_doca_urom sh -c "echo 'skipped: built without UCX' && exit 77")
endif()
