target_sources(nearkit_test_files PRIVATE gzip.cpp)
find_package(ZLIB REQUIRED)
target_link_libraries(nearkit_test_files PRIVATE ZLIB::ZLIB)

find_package(PNG REQUIRED)
find_package(JPEG REQUIRED)
file(GLOB sources CONFIGURE_DEPENDS *_test.cpp)
add_executable(nearkit_io_tests ${sources} ../fuzz/targets.cpp)
target_link_libraries(nearkit_io_tests PRIVATE nearkit::io nearkit_internals nearkit_test_files PNG::PNG JPEG::JPEG ZLIB::ZLIB
                                               GTest::gtest_main)
set_source_files_properties(fuzz_seeds_test.cpp PROPERTIES
  COMPILE_DEFINITIONS NEARKIT_FUZZ_SEEDS="${PROJECT_SOURCE_DIR}/tests/fuzz/seeds")
set_source_files_properties(model_test.cpp PROPERTIES
  COMPILE_DEFINITIONS NEARKIT_KEPT_MODELS="${CMAKE_CURRENT_SOURCE_DIR}/models")
# Optimising GoogleTest's macros doubles the compile time, and these tests compute next to nothing.
target_compile_options(nearkit_io_tests PRIVATE -O0)
gtest_discover_tests(nearkit_io_tests TEST_PREFIX io. NO_PRETTY_VALUES)
add_sanitized_tests(nearkit_io_tests)
precompile_standard_headers(nearkit_io_tests <gtest/gtest.h>)
