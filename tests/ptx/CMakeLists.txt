# It has only the name that a machine without the toolkit has, and runs only where it was built.
add_library(nearkit_ptx SHARED arithmetic.cpp driver.cpp launch.cpp memory.cpp parse.cpp pinned.cpp streams.cpp
                               tensor_cores.cpp)
set_target_properties(nearkit_ptx PROPERTIES OUTPUT_NAME cuda SUFFIX .so.1)
target_compile_options(nearkit_ptx PRIVATE -O3 -march=native -fno-math-errno -fno-semantic-interposition)
target_include_directories(nearkit_ptx INTERFACE ${CMAKE_CURRENT_SOURCE_DIR}/..)

add_executable(nearkit_ptx_tests interpreter_test.cpp streams_test.cpp)
target_link_libraries(nearkit_ptx_tests PRIVATE nearkit_ptx GTest::gtest_main)
target_compile_options(nearkit_ptx_tests PRIVATE -O0)
gtest_discover_tests(nearkit_ptx_tests TEST_PREFIX ptx.)
