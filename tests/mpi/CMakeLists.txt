find_package(GTest REQUIRED)

add_executable(nearkit_mpi_caller caller.cpp)
set_target_properties(nearkit_mpi_caller PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(nearkit_mpi_caller PRIVATE nearkit::mpi)

add_executable(nearkit_mpi_tests mpi_test.cpp)
target_link_libraries(nearkit_mpi_tests PRIVATE nearkit_test_tool GTest::gtest_main)
target_compile_definitions(nearkit_mpi_tests PRIVATE NEARKIT_MPIEXEC="${MPIEXEC_EXECUTABLE}"
  NEARKIT_MPI_TOOL="$<TARGET_FILE:nearkit_mpi_cli>" NEARKIT_MPI_CALLER="$<TARGET_FILE:nearkit_mpi_caller>")
target_compile_options(nearkit_mpi_tests PRIVATE -O0)
add_dependencies(nearkit_mpi_tests nearkit_mpi_cli nearkit_mpi_caller)
include(GoogleTest)
gtest_discover_tests(nearkit_mpi_tests TEST_PREFIX mpi.)
