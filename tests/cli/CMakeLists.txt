find_package(nlohmann_json REQUIRED)

add_executable(nearkit_cli_tests kmeans_test.cpp tool.cpp usage_test.cpp)
target_link_libraries(nearkit_cli_tests PRIVATE
  nearkit::nearkit nearkit_test_files nlohmann_json::nlohmann_json GTest::gtest_main)
target_compile_definitions(nearkit_cli_tests PRIVATE NEARKIT_TOOL="$<TARGET_FILE:nearkit_cli>")
# The work happens in the tool, so optimising the tests would only slow the build.
target_compile_options(nearkit_cli_tests PRIVATE -O0)
add_dependencies(nearkit_cli_tests nearkit_cli)
gtest_discover_tests(nearkit_cli_tests TEST_PREFIX cli.)
