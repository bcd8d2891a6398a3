add_library(test_plan STATIC plan.c)
target_link_libraries(test_plan PUBLIC test_support)
sidewire_tests_here(test_plan)
