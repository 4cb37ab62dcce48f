set(NEARKIT_GENERATED_DIR ${PROJECT_BINARY_DIR}/generated)
include(${PROJECT_SOURCE_DIR}/cmake/Targets.cmake)
include(${PROJECT_SOURCE_DIR}/cmake/Kernels.cmake)

if(NEARKIT_NATIVE_BUILD)
  file(READ ${NEARKIT_NATIVE_BUILD}/generated/halide_includes.txt includes)
elseif(CMAKE_CROSSCOMPILING)
  message(FATAL_ERROR "A cross build runs the generators of a native one. Set NEARKIT_NATIVE_BUILD to its folder.")
else()
  find_package(Halide 21 REQUIRED)
  get_target_property(includes Halide::Runtime INTERFACE_INCLUDE_DIRECTORIES)
  file(CONFIGURE OUTPUT ${NEARKIT_GENERATED_DIR}/halide_includes.txt CONTENT "${includes}")

  # A generator spends its time inside libHalide, so optimising its own code would only slow the build.
  add_library(nearkit_generator_options INTERFACE)
  target_include_directories(nearkit_generator_options INTERFACE ${CMAKE_CURRENT_SOURCE_DIR})
  target_compile_options(nearkit_generator_options INTERFACE -O0 -g0 -fPIC)
  target_link_libraries(nearkit_generator_options INTERFACE Halide::Generator)

  file(CONFIGURE OUTPUT ${NEARKIT_GENERATED_DIR}/empty.cpp CONTENT "")
  add_library(nearkit_generator_header OBJECT ${NEARKIT_GENERATED_DIR}/empty.cpp)
  target_link_libraries(nearkit_generator_header PRIVATE nearkit_generator_options)
  target_precompile_headers(nearkit_generator_header PRIVATE <Halide.h>)
endif()

include(targets.cmake)
select_targets("${NEARKIT_TARGETS}")
include(tuned.cmake)
include(kernel_table.cmake)
finish_kernel_table(${baseline}-opencl-cuda)

string(STRIP "${includes}" includes)
set(NEARKIT_HALIDE_INCLUDES ${includes} PARENT_SCOPE)
set(NEARKIT_GENERATED_DIR ${NEARKIT_GENERATED_DIR} PARENT_SCOPE)
