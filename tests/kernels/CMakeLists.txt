add_executable(nearkit_kernel_tests kernel_test.cpp)
target_link_libraries(nearkit_kernel_tests PRIVATE nearkit_check GTest::gtest_main)
# The work happens in the cases, so optimising the tests would only slow the build.
target_compile_options(nearkit_kernel_tests PRIVATE -O0)

# One process for each target. A test's name ends in two underscores and its target.
get_property(targets GLOBAL PROPERTY nearkit_targets)
foreach(target IN LISTS targets)
  string(MAKE_C_IDENTIFIER ${target} suffix)
  add_test(NAME kernels.${target} COMMAND nearkit_kernel_tests --gtest_filter=*__${suffix} --gtest_brief=1)
  set_tests_properties(kernels.${target} PROPERTIES
    FAIL_REGULAR_EXPRESSION " 0 tests from" SKIP_REGULAR_EXPRESSION "this machine cannot run the target")
endforeach()
if(on_interpreter)
  set_tests_properties(kernels.cuda kernels.cuda-sm80 PROPERTIES ${on_interpreter})
endif()

add_executable(nearkit_typed_call_tests typed_calls_test.cpp)
target_link_libraries(nearkit_typed_call_tests PRIVATE nearkit_check GTest::gtest_main)
target_include_directories(nearkit_typed_call_tests SYSTEM PRIVATE ${NEARKIT_HALIDE_INCLUDES})
target_compile_definitions(nearkit_typed_call_tests PRIVATE NEARKIT_KERNEL_HEADERS="${PROJECT_SOURCE_DIR}/src/kernels")
target_compile_options(nearkit_typed_call_tests PRIVATE -O0)
gtest_discover_tests(nearkit_typed_call_tests TEST_PREFIX kernels.)
