# The targets, from the plainest to the fastest. cmake/Targets.cmake explains a row.

if(NEARKIT_PROCESSOR STREQUAL aarch64)
  set(baseline arm-64-linux)
  set(plainest "any 64-bit Arm processor, with NEON")
else()
  set(baseline x86-64-linux)
  set(plainest "any x86-64 processor")
endif()

# The baseline gives every parameter of the driver a value. runtime/tuning.h says what they mean.
target(baseline HALIDE ${baseline} DESCRIPTION ${plainest}
       SET block_bytes=393216 byte_block_rows=768 least_block_work=1048576 transposed_centers=128
           transposed_values=2048 encoded_values=4096 early_seeds=32 seed_tile_bytes=8192 private_sum_bytes=262144
           collapse_rows=32768 query_block_bytes=393216 query_block_rows=384 run_bytes=262144 run_rows=256
           direct_queries=6 tasks_per_thread=4)

# NEEDS lists all that the compiler may emit for the processor model behind each target string, and not just what
# the schedules ask for.
set(avx2 ${baseline}-sse41-avx-f16c-fma-avx2)
set(avx512 ${avx2}-avx512-avx512_skylake)
set(zen4 ${avx512}-avx512_cannonlake-avx512_zen4)
set(vnni_needs avx512vnni avx512ifma avx512vbmi avx512vbmi2 avx512bitalg avx512vpopcntdq avx512bf16 gfni)
target(avx2 PROCESSOR x86_64 HALIDE ${avx2} EXTENDS baseline DESCRIPTION "AVX2 and FMA"
       NEEDS sse4.2 popcnt avx avx2 fma f16c bmi bmi2 lzcnt movbe)
target(avx512 PROCESSOR x86_64 HALIDE ${avx512} EXTENDS avx2 DESCRIPTION "AVX-512"
       NEEDS avx512f avx512cd avx512vl avx512bw avx512dq)
target(avx512-vnni-intel PROCESSOR x86_64 HALIDE ${zen4}-avxvnni-avx512_sapphirerapids EXTENDS avx512
       LIKE avx512-vnni-amd DESCRIPTION "AVX-512 with 8-bit dot products, from Sapphire Rapids on"
       NEEDS ${vnni_needs} avxvnni avx512fp16)
target(avx512-vnni-amd PROCESSOR x86_64 HALIDE ${zen4} EXTENDS avx512
       DESCRIPTION "AVX-512 with 8-bit dot products, from Zen 4 on" NEEDS ${vnni_needs} sse4a)

target(neon-dot PROCESSOR aarch64 HALIDE ${baseline}-arm_dot_prod EXTENDS baseline
       DESCRIPTION "NEON with 8-bit dot products" NEEDS asimddp)

# A driver compiles these for its own device. Capability 6.1 is the first with 8-bit dot products.
target(opencl HALIDE ${baseline}-opencl-cl_doubles-cl_atomics64 GPU THREADS 128 DESCRIPTION "OpenCL")
target(cuda HALIDE ${baseline}-cuda-cuda_capability_61 GPU THREADS 128 DESCRIPTION "CUDA")
