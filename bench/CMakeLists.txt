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
kernel(multiply_adds TYPES uint8 ON avx2-vnni SET bytes=32 depth=4)
kernel(multiply_adds TYPES uint8 ON avx512-vnni SET bytes=64 depth=4)
kernel(read_sum TYPES uint32 ON baseline avx2 avx512)

get_property(targets GLOBAL PROPERTY nearkit_targets)
foreach(target IN LISTS targets)
  get_property(objects GLOBAL PROPERTY nearkit_objects_${target})
  list(FILTER objects INCLUDE REGEX "/(multiply_adds|read_sum)_[^/]*$")
  list(APPEND limit_objects ${objects})
endforeach()
add_halide_objects(nearkit_limit_kernels ${limit_objects})
target_link_libraries(nearkit_limit_kernels PUBLIC nearkit_halide_runtime)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "_generator.cpp$")
set_source_files_properties(plain_loop.cpp PROPERTIES COMPILE_OPTIONS "-O3;-march=native;-ffast-math;-ffp-contract=fast")
write_kernel_rows(multiply_adds)
write_kernel_rows(read_sum)
add_executable(nearkit_bench ${sources})
set_target_properties(nearkit_bench PROPERTIES OUTPUT_NAME nearkit-bench)
target_link_libraries(nearkit_bench PRIVATE nearkit_check nearkit_internals nearkit_limit_kernels benchmark::benchmark
                                            nearkit_io)

# A program of its own, since it has a model in place of the thread pool.
add_executable(nearkit_cores cores/main.cpp)
set_target_properties(nearkit_cores PROPERTIES OUTPUT_NAME nearkit-cores)
target_link_libraries(nearkit_cores PRIVATE nearkit_internals)
target_link_options(nearkit_cores PRIVATE LINKER:--wrap=_ZN7nearkit6detail10ThreadPool3runElRKSt8functionIFvliEE)

# A program of its own, since it has the PTX interpreter in place of the machine's driver.
if(TARGET nearkit_ptx AND TARGET nearkit_kernels_cuda-sm80)
  add_executable(nearkit_counts counts/main.cpp counts/model.cpp counts/sass.cpp)
  set_target_properties(nearkit_counts PROPERTIES OUTPUT_NAME nearkit-counts)
  target_link_libraries(nearkit_counts PRIVATE nearkit_internals nearkit_io nearkit_ptx)
  target_compile_definitions(nearkit_counts PRIVATE NEARKIT_TENSOR_KERNELS="${PROJECT_BINARY_DIR}/generators/cuda-sm80")
  target_compile_options(nearkit_counts PRIVATE -O0)
  add_test(NAME bench.counts COMMAND nearkit_counts)
endif()

if(NEARKIT_BUILD_TESTS)
  add_test(NAME bench.autotune COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/autotune_test.sh ${PROJECT_BINARY_DIR} python3)
  add_test(NAME bench.smoke COMMAND nearkit_bench --benchmark_min_time=0.001
           "--benchmark_filter=^call/assign/|^prepared/.*/16x8x8|^nearest_wide/plain/.*/baseline/.*x16/|^score/plain/float64/baseline/")
endif()
if(TARGET nearkit_ptx)
  add_dependencies(nearkit_bench nearkit_ptx)
  add_test(NAME bench.card COMMAND nearkit_bench --benchmark_min_time=0.001 "--benchmark_filter=^(card|sweep)/.*/1000x32x10")
  set_tests_properties(bench.card PROPERTIES ENVIRONMENT NEARKIT_TARGET=cuda
                       ENVIRONMENT_MODIFICATION LD_LIBRARY_PATH=path_list_prepend:$<TARGET_FILE_DIR:nearkit_ptx>)
endif()
