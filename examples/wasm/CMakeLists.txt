# A project of its own, on an installed nearkit and Halide. It makes kernels.wasm, which `node check.mjs FILE` runs.
cmake_minimum_required(VERSION 3.28)
project(wasm LANGUAGES C CXX)
find_package(nearkit 0.2 REQUIRED COMPONENTS halide)
find_program(WASM_LD wasm-ld REQUIRED)

foreach(name argmin_uint8 argmin_float32 argmin_float64 scan_int64 scan_float64 aggregate_uint8 aggregate_int32
             aggregate_float32 aggregate_float64)
  string(REGEX MATCH "(.*)_(.*)" parts ${name})
  nearkit_add_kernel(${name} KERNEL ${CMAKE_MATCH_1} TYPE ${CMAKE_MATCH_2} TARGET wasm-32-wasmrt-wasm_simd128)
  list(APPEND kernels ${name})
  list(APPEND inputs --export=${name} $<TARGET_FILE:${name}>)
endforeach()

# The few functions of a C library that Halide's runtime calls are left for JavaScript to supply.
add_custom_command(OUTPUT kernels.wasm DEPENDS ${kernels} VERBATIM
  COMMAND ${WASM_LD} --no-entry --allow-undefined --strip-all --export=__heap_base --stack-first -z stack-size=262144
          ${inputs} -o kernels.wasm)
add_custom_target(module ALL DEPENDS kernels.wasm)
