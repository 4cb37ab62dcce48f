add_library(nearkit_test_files STATIC test_files.cpp)
target_include_directories(nearkit_test_files PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
find_package(ZLIB REQUIRED)
target_link_libraries(nearkit_test_files PRIVATE ZLIB::ZLIB)

find_package(PNG REQUIRED)
file(GLOB sources CONFIGURE_DEPENDS *_test.cpp)
add_executable(nearkit_io_tests ${sources})
target_link_libraries(nearkit_io_tests PRIVATE nearkit::io nearkit_test_files PNG::PNG GTest::gtest_main)
# Optimising GoogleTest's macros doubles the compile time, and these tests compute next to nothing.
target_compile_options(nearkit_io_tests PRIVATE -O0)
gtest_discover_tests(nearkit_io_tests TEST_PREFIX io.)
