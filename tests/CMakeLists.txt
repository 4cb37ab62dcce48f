find_package(GTest REQUIRED)
include(GoogleTest)

add_subdirectory(core)
add_subdirectory(kernels)
if(NEARKIT_BUILD_TOOL)
  add_subdirectory(io)
  add_subdirectory(cli)
endif()
