# The cases that `nearkit check`, the kernel tests and the benchmarks share. It links every kernel, and none of
# the driver.
file(GLOB sources CONFIGURE_DEPENDS *.cpp recipes/*.cpp)
add_library(nearkit_check STATIC ${sources})
target_include_directories(nearkit_check PUBLIC ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(nearkit_check PUBLIC nearkit_runtime)
precompile_standard_headers(nearkit_check)
target_compile_options(nearkit_check PRIVATE -O2)
