if(NEARKIT_GOOGLETEST_SOURCE)
  # For a cross build, which the system's library does not suit.
  set(BUILD_GMOCK OFF CACHE BOOL "")
  set(INSTALL_GTEST OFF CACHE BOOL "")
  add_subdirectory(${NEARKIT_GOOGLETEST_SOURCE} googletest EXCLUDE_FROM_ALL SYSTEM)
  target_compile_options(gtest PRIVATE -O0 -w)
else()
  find_package(GTest REQUIRED)
endif()
include(GoogleTest)

# PoCL takes a second or so to compile a kernel, and keeps the result here for the tests that follow. The
# user's own profile is kept out.
file(CONFIGURE OUTPUT environment.cmake CONTENT "set(ENV{POCL_CACHE_DIR} \"${PROJECT_BINARY_DIR}/pocl-cache\")\nset(ENV{NEARKIT_PROFILE} none)\n")
set_property(DIRECTORY APPEND PROPERTY TEST_INCLUDE_FILES ${CMAKE_CURRENT_BINARY_DIR}/environment.cmake)

include(${PROJECT_SOURCE_DIR}/cmake/Sanitizers.cmake)
if(NEARKIT_BUILD_TOOL)
  add_sanitized_libraries(nearkit_runtime nearkit_drivers nearkit nearkit_io)
else()
  add_sanitized_libraries(nearkit_runtime nearkit_drivers nearkit)
endif()

add_library(nearkit_test_files STATIC test_files.cpp)
target_include_directories(nearkit_test_files PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})

add_subdirectory(build)
add_subdirectory(core)
add_subdirectory(kernels)
if(NEARKIT_BUILD_TOOL)
  add_subdirectory(io)
  add_subdirectory(cli)
  add_subdirectory(link)
endif()
add_subdirectory(device)
add_subdirectory(release)
if(TARGET nearkit_mpi_cli)
  add_subdirectory(mpi)
endif()
