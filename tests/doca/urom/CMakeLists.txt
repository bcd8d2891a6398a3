# One source, built as each of the good and bad files that a plugin path may hold.
function(urom_test_plugin folder name variant)
  set(target urom_${folder}_${name})
  add_library(${target} MODULE plugin.c)
  set_target_properties(${target} PROPERTIES
    PREFIX "" OUTPUT_NAME ${name} C_VISIBILITY_PRESET default
    LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${folder})
  target_compile_definitions(${target} PRIVATE VARIANT=${variant})
  target_link_libraries(${target} PRIVATE sidewire-doca)
  add_dependencies(urom_fixture ${target})
endfunction()

add_library(urom_fixture STATIC fixture.c)
target_link_libraries(urom_fixture PUBLIC doca_test_kit)
add_dependencies(urom_fixture doca-urom)
sidewire_tests_here(urom_fixture)

urom_test_plugin(first echo HOST_HALF)
urom_test_plugin(first bomb CRASHES_AS_IT_LOADS)
urom_test_plugin(second echo WORKS)
urom_test_plugin(second shut DOES_NOT_OPEN)
urom_test_plugin(second twin WORKS)
