find_package(benchmark REQUIRED)

# The loops that measure the machine. They are built as the library's kernels are, but after its table is finished,
# so they are no part of it. A target without a row here borrows one, or else has no limit to compare with.
generator(limits multiply_adds read_sum)
kernel(multiply_adds TYPES float32 float64 ON baseline SET bytes=16 depth=1)
kernel(multiply_adds TYPES float32 float64 ON avx2 SET bytes=32 depth=1)
kernel(multiply_adds TYPES float32 float64 ON avx512 SET bytes=64 depth=1)
kernel(multiply_adds TYPES uint8 ON baseline SET bytes=16 depth=2)
kernel(multiply_adds TYPES uint8 ON avx2 SET bytes=32 depth=2)
kernel(multiply_adds TYPES uint8 ON avx512 SET bytes=64 depth=2)
kernel(multiply_adds TYPES uint8 ON avx512-vnni-intel avx512-vnni-amd SET bytes=64 depth=4)
kernel(read_sum TYPES uint32 ON baseline avx2 avx512)

get_property(targets GLOBAL PROPERTY nearkit_targets)
foreach(target IN LISTS targets)
  get_property(objects GLOBAL PROPERTY nearkit_objects_${target})
  list(FILTER objects INCLUDE REGEX "/(multiply_adds|read_sum)_[^/]*$")
  list(APPEND limit_sources ${objects})
endforeach()
foreach(kernel multiply_adds read_sum)
  get_property(symbols GLOBAL PROPERTY nearkit_symbols_${kernel})
  get_property(rows GLOBAL PROPERTY nearkit_rows_${kernel})
  configure_file(${PROJECT_SOURCE_DIR}/cmake/templates/kernel.cpp.in ${kernel}.cpp @ONLY)
  list(APPEND limit_sources ${CMAKE_CURRENT_BINARY_DIR}/${kernel}.cpp)
endforeach()

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "_generator.cpp$")
add_executable(nearkit_bench ${sources} ${limit_sources})
set_target_properties(nearkit_bench PROPERTIES OUTPUT_NAME nearkit-bench)
target_link_libraries(nearkit_bench PRIVATE nearkit_check nearkit_internals benchmark::benchmark)

if(NEARKIT_BUILD_TESTS)
  add_test(NAME bench.smoke COMMAND nearkit_bench --benchmark_min_time=0.001
           "--benchmark_filter=^call/assign/|^nearest_wide/plain/.*/baseline/.*x16/|^score/plain/float64/baseline/")
endif()
