add_library(nearkit_runtime STATIC
  call_state.cpp
  context.cpp
  cpu_count.cpp
  cpu_features_${NEARKIT_PROCESSOR}.cpp
  cuda.cpp
  device.cpp
  device_array.cpp
  device_buffers.cpp
  drivers.cpp
  kernel.cpp
  opencl.cpp
  profile.cpp
  storage.cpp
  target.cpp
  team.cpp
  tuning.cpp)
target_include_directories(nearkit_runtime PUBLIC
  "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR};${PROJECT_SOURCE_DIR}/include;${NEARKIT_GENERATED_DIR}>")
target_include_directories(nearkit_runtime SYSTEM PRIVATE ${NEARKIT_HALIDE_INCLUDES})
target_compile_definitions(nearkit_runtime PRIVATE NEARKIT_VERSION="${PROJECT_VERSION}")
target_link_libraries(nearkit_runtime PUBLIC nearkit_kernels Threads::Threads ${CMAKE_DL_LIBS})
precompile_standard_headers(nearkit_runtime)
