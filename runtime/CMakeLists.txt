file(GLOB sources CONFIGURE_DEPENDS *.cpp */*.cpp)
list(FILTER sources EXCLUDE REGEX "/(cpu_features_.*|cuda|opencl)\\.cpp$")
add_library(nearkit_runtime STATIC ${sources} host/cpu_features_${NEARKIT_PROCESSOR}.cpp)
target_include_directories(nearkit_runtime PUBLIC
  "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR};${PROJECT_SOURCE_DIR}/include;${NEARKIT_GENERATED_DIR}>")
target_include_directories(nearkit_runtime SYSTEM PRIVATE ${NEARKIT_HALIDE_INCLUDES})
target_compile_definitions(nearkit_runtime PRIVATE NEARKIT_VERSION="${PROJECT_VERSION}")
target_link_libraries(nearkit_runtime PUBLIC nearkit_kernels Threads::Threads ${CMAKE_DL_LIBS})
target_compile_options(nearkit_runtime PRIVATE -ffunction-sections -fdata-sections)
precompile_standard_headers(nearkit_runtime)
optimize_for_size(host/cpu_features_${NEARKIT_PROCESSOR}.cpp profile.cpp host/resources.cpp target.cpp tuning.cpp
                  device/array.cpp device/buffers.cpp device/device.cpp device/drivers.cpp device/queue.cpp
                  device/transfers.cpp)

# Only the libraries of the GPU targets lead here, so a program without those has none of this.
add_library(nearkit_drivers STATIC device/cuda.cpp device/opencl.cpp)
target_include_directories(nearkit_drivers PRIVATE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
target_include_directories(nearkit_drivers SYSTEM PRIVATE ${NEARKIT_HALIDE_INCLUDES})
target_link_libraries(nearkit_drivers PUBLIC nearkit_halide_runtime)
