file(GLOB support CONFIGURE_DEPENDS *oracle.cpp *samples.cpp storage.cpp)
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(nearkit_core_tests ${sources})
target_link_libraries(nearkit_core_tests PRIVATE nearkit_internals nearkit_test_files GTest::gtest_main)
target_compile_definitions(nearkit_core_tests PRIVATE NEARKIT_EMULATED=$<BOOL:${CMAKE_CROSSCOMPILING}>)
target_precompile_headers(nearkit_core_tests PRIVATE <gtest/gtest.h> <cmath> <functional> <random> <ranges> <thread>)

# Optimising GoogleTest's macros doubles the compile time, so only the files that compute are optimised.
target_compile_options(nearkit_core_tests PRIVATE -O0)
set_source_files_properties(${support} PROPERTIES COMPILE_OPTIONS -O2 SKIP_PRECOMPILE_HEADERS ON)
set_source_files_properties(checkpoint_test.cpp PROPERTIES
  COMPILE_DEFINITIONS NEARKIT_KEPT_CHECKPOINTS="${CMAKE_CURRENT_SOURCE_DIR}/checkpoints")
set_source_files_properties(index_file_test.cpp PROPERTIES
  COMPILE_DEFINITIONS NEARKIT_KEPT_INDEXES="${CMAKE_CURRENT_SOURCE_DIR}/indexes")
get_property(known GLOBAL PROPERTY nearkit_known_targets)
list(JOIN known " " known)
set_source_files_properties(profile_test.cpp PROPERTIES COMPILE_DEFINITIONS
  "NEARKIT_KNOWN_TARGETS=\"${known}\";NEARKIT_PROFILES=\"${CMAKE_CURRENT_SOURCE_DIR}/profiles\"")

set(discovery TEST_PREFIX core. NO_PRETTY_VALUES DISCOVERY_TIMEOUT 60)
gtest_discover_tests(nearkit_core_tests ${discovery} TEST_FILTER -Large.*:*/cuda)
# Millions of rows are too many to interpret.
gtest_discover_tests(nearkit_core_tests ${discovery} TEST_FILTER */cuda-Large.*:KMeans.CountsAndSumsPassTheLimitOfFloat32/*
                     PROPERTIES ${on_interpreter})
gtest_discover_tests(nearkit_core_tests ${discovery} TEST_FILTER Large.* PROPERTIES LABELS large)
add_sanitized_tests(nearkit_core_tests)
