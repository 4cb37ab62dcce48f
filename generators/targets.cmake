# The targets. Their ranks leave room for others between them. cmake/Targets.cmake explains a row.

if(NEARKIT_PROCESSOR STREQUAL aarch64)
  set(baseline arm-64-linux)
  set(plainest "any 64-bit Arm processor, with NEON")
else()
  set(baseline x86-64-linux)
  set(plainest "any x86-64 processor")
endif()

# The baseline gives every parameter of the driver a value. runtime/tuning.h says what they mean. The costs were
# measured on a Zen 5, so those of the Arm targets are estimates.
target(baseline RANK 0 HALIDE ${baseline} DESCRIPTION ${plainest}
       SET block_bytes=393216 byte_block_rows=768 least_block_work=1048576 transposed_centers=128
           transposed_values=2048 encoded_values=4096 early_seeds=32 seed_tile_bytes=8192 private_sum_bytes=262144
           collapse_rows=32768 query_block_bytes=393216 query_block_rows=384 run_bytes=262144 run_rows=256
           direct_queries=6 tasks_per_thread=4
           cost_byte_column=110 cost_float_column=220 cost_wide_pair=900 cost_int16_column=100 cost_int16_pair=1600
           cost_int16_transpose=440 cost_product_column=190 cost_difference_column=250 cost_narrow_pair=450
           cost_float_transpose=1200 cost_exact_column=700)

# Halide writes 8-bit dot products only for Zen 4. The VNNI targets take that code, and keep to a subset of Zen 4.
set(avx2 ${baseline}-sse41-avx-f16c-fma-avx2)
set(avx512 ${avx2}-avx512-avx512_skylake)
set(zen4 ${avx512}-avx512_cannonlake-avx512_zen4)
target(avx2 RANK 20 PROCESSOR x86_64 HALIDE ${avx2} EXTENDS baseline DESCRIPTION "AVX2 and FMA"
       NEEDS sse4.2 popcnt avx avx2 fma f16c bmi bmi2 lzcnt movbe
       SET cost_byte_column=39 cost_float_column=66 cost_wide_pair=300 cost_int16_column=38 cost_int16_pair=420
           cost_int16_transpose=290 cost_product_column=69 cost_difference_column=85 cost_narrow_pair=120
           cost_float_transpose=1070 cost_exact_column=350)
target(avx2-vnni RANK 35 PROCESSOR x86_64 HALIDE ${zen4}-vector_bits_256 EXTENDS avx2
       DESCRIPTION "AVX2 with 8-bit dot products, from Alder Lake on" NEEDS avxvnni
       SUBSET LLC -mcpu=x86-64-v3 -mattr=+avxvnni,+fast-dpwssd SET cost_byte_column=17 cost_int16_column=34 cost_int16_pair=350)
target(avx512 RANK 40 PROCESSOR x86_64 HALIDE ${avx512} EXTENDS avx2 DESCRIPTION "AVX-512"
       NEEDS avx512f avx512cd avx512vl avx512bw avx512dq
       SET cost_byte_column=20 cost_float_column=32 cost_wide_pair=190 cost_int16_column=19 cost_int16_pair=175
           cost_int16_transpose=200 cost_product_column=34 cost_difference_column=40 cost_narrow_pair=70
           cost_float_transpose=750 cost_exact_column=215)
target(avx512-vnni RANK 60 PROCESSOR x86_64 HALIDE ${zen4} EXTENDS avx512
       DESCRIPTION "AVX-512 with 8-bit dot products, from Cascade Lake and Zen 4 on" NEEDS avx512vnni SUBSET
       SET cost_byte_column=8)

target(neon-dot RANK 20 PROCESSOR aarch64 HALIDE ${baseline}-arm_dot_prod EXTENDS baseline
       DESCRIPTION "NEON with 8-bit dot products" NEEDS asimddp SET cost_byte_column=50)

# A driver compiles these for its own device. Capability 6.1 is the first with 8-bit dot products.
target(opencl RANK 10 HALIDE ${baseline}-opencl-cl_doubles-cl_atomics64 GPU THREADS 128 DESCRIPTION "OpenCL")
target(cuda RANK 20 HALIDE ${baseline}-cuda-cuda_capability_61 GPU THREADS 128 DESCRIPTION "CUDA")
target(cuda-sm80 RANK 30 HALIDE ${baseline}-cuda-cuda_capability_80 GPU THREADS 128 EXTENDS cuda NEEDS sm_80
       DESCRIPTION "CUDA with tensor cores")
