find_package(GTest REQUIRED)
include(GoogleTest)

# PoCL takes a second or so to compile a kernel, and keeps the result here for the tests that follow.
file(CONFIGURE OUTPUT environment.cmake CONTENT "set(ENV{POCL_CACHE_DIR} \"${PROJECT_BINARY_DIR}/pocl-cache\")\n")
set_property(DIRECTORY APPEND PROPERTY TEST_INCLUDE_FILES ${CMAKE_CURRENT_BINARY_DIR}/environment.cmake)

include(${PROJECT_SOURCE_DIR}/cmake/Sanitizers.cmake)
if(NEARKIT_BUILD_TOOL)
  add_sanitized_libraries(nearkit_runtime nearkit nearkit_io)
else()
  add_sanitized_libraries(nearkit_runtime nearkit)
endif()

add_subdirectory(core)
add_subdirectory(kernels)
if(NEARKIT_BUILD_TOOL)
  add_subdirectory(io)
  add_subdirectory(cli)
endif()
add_subdirectory(device)
