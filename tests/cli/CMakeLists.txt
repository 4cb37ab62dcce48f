find_package(nlohmann_json REQUIRED)

# The tool with one kernel broken, to show that `nearkit check` can fail.
add_executable(nearkit_faulty_cli faulty_kernel.cpp $<TARGET_OBJECTS:nearkit_cli>)
set_target_properties(nearkit_faulty_cli PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(nearkit_faulty_cli PRIVATE nearkit::nearkit nearkit::io nearkit_check)

add_library(nearkit_test_tool STATIC tool.cpp)
target_include_directories(nearkit_test_tool PUBLIC .)
target_link_libraries(nearkit_test_tool PUBLIC nearkit_test_files PRIVATE nlohmann_json::nlohmann_json GTest::gtest)
target_compile_definitions(nearkit_test_tool PUBLIC NEARKIT_TOOL="$<TARGET_FILE:nearkit_cli>")
target_compile_options(nearkit_test_tool PRIVATE -O0)
add_dependencies(nearkit_test_tool nearkit_cli)

file(GLOB sources CONFIGURE_DEPENDS *_test.cpp)
add_executable(nearkit_cli_tests ${sources})
target_link_libraries(nearkit_cli_tests PRIVATE nearkit::nearkit nearkit::io nearkit_test_tool GTest::gtest_main)
target_compile_definitions(nearkit_cli_tests PRIVATE NEARKIT_FAULTY_TOOL="$<TARGET_FILE:nearkit_faulty_cli>")
set_source_files_properties(interpolate_test.cpp PROPERTIES
  COMPILE_DEFINITIONS NEARKIT_KEPT_CASES="${CMAKE_CURRENT_SOURCE_DIR}/cases")
# The work happens in the tool, so optimising the tests would only slow the build.
target_compile_options(nearkit_cli_tests PRIVATE -O0)
add_dependencies(nearkit_cli_tests nearkit_faulty_cli)
gtest_discover_tests(nearkit_cli_tests TEST_PREFIX cli.)
precompile_standard_headers(nearkit_cli_tests <gtest/gtest.h>)
