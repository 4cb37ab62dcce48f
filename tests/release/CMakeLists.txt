# What callers of release 0.1 rely on. Additions pass these tests unchanged, so a failure means that a caller breaks:
# mend the library, not the test. The Python package's are in ../python/test_release.py, which reads pickles/.

# A struct may gain fields, which the initialisers of an older caller leave out.
set(options -O0 -Wno-missing-field-initializers)

add_executable(nearkit_release_tests calls_test.cpp types_test.cpp)
target_link_libraries(nearkit_release_tests PRIVATE nearkit::nearkit GTest::gtest_main)
target_compile_options(nearkit_release_tests PRIVATE ${options})
gtest_discover_tests(nearkit_release_tests TEST_PREFIX release. DISCOVERY_TIMEOUT 60)

if(NEARKIT_BUILD_TOOL)
  target_sources(nearkit_release_tests PRIVATE io_test.cpp)
  target_link_libraries(nearkit_release_tests PRIVATE nearkit::io nearkit_test_files)

  find_package(Python 3.11 COMPONENTS Interpreter)
  if(Python_Interpreter_FOUND)
    add_test(NAME release.tool COMMAND ${Python_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/tool_test.py)
    set_tests_properties(release.tool PROPERTIES ENVIRONMENT NEARKIT_TOOL=$<TARGET_FILE:nearkit_cli>)
  else()
    message(STATUS "Without Python, the test release.tool is left out")
  endif()
endif()

if(TARGET nearkit_mpi)
  add_executable(nearkit_release_mpi_tests mpi_test.cpp)
  target_link_libraries(nearkit_release_mpi_tests PRIVATE nearkit::mpi GTest::gtest)
  target_compile_options(nearkit_release_mpi_tests PRIVATE ${options})
  add_test(NAME release.mpi COMMAND ${MPIEXEC_EXECUTABLE} -n 2 $<TARGET_FILE:nearkit_release_mpi_tests>)
  # Open MPI is told to allow root and more ranks than cores, and to use only shared memory.
  set(environment OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_rmaps_base_oversubscribe=1
                  OMPI_MCA_mpi_yield_when_idle=1 OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader
                  OMPI_MCA_btl_vader_single_copy_mechanism=none ASAN_OPTIONS=detect_leaks=0)
  set_tests_properties(release.mpi PROPERTIES ENVIRONMENT "${environment}" TIMEOUT 300)
endif()
