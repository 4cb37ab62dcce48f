# An application's own Halide pipeline, with a runtime of its own.
add_executable(nearkit_app_generator app_generator.cpp)
target_link_libraries(nearkit_app_generator PRIVATE nearkit_generator_options)
target_precompile_headers(nearkit_app_generator REUSE_FROM nearkit_generator_header)
set_target_properties(nearkit_app_generator PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
add_custom_command(OUTPUT doubled.o COMMAND nearkit_app_generator -g doubled -o . -e object target=host
                   DEPENDS nearkit_app_generator VERBATIM)
add_executable(nearkit_halide_tests halide_test.cpp doubled.o)
target_include_directories(nearkit_halide_tests SYSTEM PRIVATE ${NEARKIT_HALIDE_INCLUDES})
target_link_libraries(nearkit_halide_tests PRIVATE nearkit_internals GTest::gtest_main)
target_compile_options(nearkit_halide_tests PRIVATE -O0)
gtest_discover_tests(nearkit_halide_tests TEST_PREFIX link.)

# A program of its own, since it replaces operator new.
add_executable(nearkit_allocation_tests allocation_test.cpp)
target_link_libraries(nearkit_allocation_tests PRIVATE nearkit::nearkit GTest::gtest_main -Wl,--wrap=malloc)
target_compile_options(nearkit_allocation_tests PRIVATE -O0)
gtest_discover_tests(nearkit_allocation_tests TEST_PREFIX link.)
add_sanitized_tests(nearkit_allocation_tests)

add_custom_target(nearkit_test_shared ALL)
add_dependencies(nearkit_test_shared nearkit_shared nearkit_c_shared)

foreach(check installed shared kernels old_processors c_programs cuda_stream rust own_pipeline wasm)
  add_test(NAME link.${check} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check.sh ${check} ${PROJECT_BINARY_DIR} ${CMAKE_COMMAND})
  set_tests_properties(link.${check} PROPERTIES SKIP_RETURN_CODE 77)
endforeach()

# These take minutes, so only ./dev test package runs them.
foreach(check fetched packages)
  add_test(NAME package.${check} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check.sh ${check} ${PROJECT_BINARY_DIR} ${CMAKE_COMMAND})
  set_tests_properties(package.${check} PROPERTIES LABELS package TIMEOUT 3600)
endforeach()
