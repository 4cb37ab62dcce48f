find_package(Halide 21 REQUIRED)
include(${PROJECT_SOURCE_DIR}/cmake/Kernels.cmake)

# A generator spends its time inside libHalide, so optimising its own code would only slow the build.
add_library(nearkit_generator_options INTERFACE)
target_include_directories(nearkit_generator_options INTERFACE ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_options(nearkit_generator_options INTERFACE -O0 -g0 -fPIC)
target_link_libraries(nearkit_generator_options INTERFACE Halide::Generator)

file(CONFIGURE OUTPUT ${NEARKIT_GENERATED_DIR}/empty.cpp CONTENT "")
add_library(nearkit_generator_header OBJECT ${NEARKIT_GENERATED_DIR}/empty.cpp)
target_link_libraries(nearkit_generator_header PRIVATE nearkit_generator_options)
target_precompile_headers(nearkit_generator_header PRIVATE <Halide.h>)

include(kernel_table.cmake)
file(GLOB parts CONFIGURE_DEPENDS part_*.cmake)
foreach(part IN LISTS parts)
  include(${part})
endforeach()
finish_kernel_table(${baseline}-opencl-cuda)

get_target_property(includes Halide::Runtime INTERFACE_INCLUDE_DIRECTORIES)
set(NEARKIT_HALIDE_INCLUDES ${includes} PARENT_SCOPE)
set(NEARKIT_GENERATED_DIR ${NEARKIT_GENERATED_DIR} PARENT_SCOPE)
