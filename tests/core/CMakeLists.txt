sidewire_tests_here()
