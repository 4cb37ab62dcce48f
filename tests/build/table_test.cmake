# Configures copies of generators/ that have one more row, as for x86-64.
cmake_minimum_required(VERSION 3.28)

file(REMOVE_RECURSE ${WORK})
file(GLOB tables ${ROOT}/generators/*.cmake ${ROOT}/generators/CMakeLists.txt)
file(COPY ${ROOT}/cmake DESTINATION ${WORK})
file(COPY ${tables} DESTINATION ${WORK}/generators)
file(WRITE ${WORK}/generated/halide_includes.txt "none")
file(WRITE ${WORK}/CMakeLists.txt [[
cmake_minimum_required(VERSION 3.28)
project(table CXX)
set(NEARKIT_PROCESSOR x86_64)
set(NEARKIT_NATIVE_BUILD ${PROJECT_SOURCE_DIR})
add_library(Threads::Threads INTERFACE IMPORTED)
add_subdirectory(generators)
]])

set(llc llc)  # It is never run here.

# Sets `said` to CMake's errors on one line. The row goes at the end of the file, or an alternative() at its start.
function(configure targets file row)
  file(READ ${ROOT}/generators/${file}.cmake table)
  if(row MATCHES "^alternative")
    file(WRITE ${WORK}/generators/${file}.cmake "${row}\n${table}")
  else()
    file(WRITE ${WORK}/generators/${file}.cmake "${table}${row}\n")
  endif()
  execute_process(COMMAND ${CMAKE_COMMAND} -S ${WORK} -B ${WORK}/build -G ${GENERATOR} -DCMAKE_MAKE_PROGRAM=${MAKE}
                          -DCMAKE_CXX_COMPILER=${CXX} "-DNEARKIT_TARGETS=${targets}" -DNEARKIT_LLC=${llc}
                          OUTPUT_QUIET ERROR_VARIABLE said)
  file(WRITE ${WORK}/generators/${file}.cmake "${table}")
  string(REGEX REPLACE "[ \n]+" " " said "${said}")
  set(said "${said}" PARENT_SCOPE)
endfunction()

function(expect_order row)
  configure(all targets "${row}")
  file(READ ${WORK}/build/generated/targets.cpp table)
  string(REGEX MATCHALL "{\"[^\"]+" names "${table}")
  list(TRANSFORM names REPLACE "{\"" "")
  if(said OR NOT names STREQUAL ARGN)
    message(SEND_ERROR "With ${row}, the targets are ${names}. ${said}")
  endif()
endfunction()

# The dispatcher takes the last target that can run.
file(STRINGS ${ROOT}/docs/internals/retargeting.md zen3 REGEX "^target\\(zen3")
expect_order("${zen3}\ntarget(slow RANK 5 HALIDE host GPU DESCRIPTION Slow)"
             baseline avx2 zen3 avx2-vnni avx512 avx512-vnni slow opencl cuda cuda-sm80)

# The assembler takes what a target needs, and nothing more.
file(WRITE ${WORK}/dot.s "vpdpbusd %zmm0, %zmm1, %zmm2\n")
file(WRITE ${WORK}/permute.s "vpermb %zmm0, %zmm1, %zmm2\n")
foreach(case "avx512-vnni;dot;0" "avx512-vnni;permute;1" "avx512;dot;1")
  list(POP_FRONT case target stem)
  execute_process(COMMAND sh ${WORK}/build/generators/${target}/assemble ${WORK}/${stem} RESULT_VARIABLE status ERROR_QUIET)
  if(NOT status EQUAL case)
    message(SEND_ERROR "Assembling ${stem}.s for ${target} ended with ${status}.")
  endif()
endforeach()

# Without its tool a target is left out, unless it was asked for by name.
set(llc OFF)
expect_order("" baseline avx2 avx512 avx512-vnni opencl cuda cuda-sm80)

function(expect_refusal targets file row)
  configure(${targets} ${file} "${row}")
  foreach(words IN LISTS ARGN)
    string(FIND "${said}" "${words}" at)
    if(at LESS 0 OR NOT said MATCHES "CMake Error")
      message(SEND_ERROR "${row} should be refused with \"${words}\", but CMake said: ${said}")
    endif()
  endforeach()
endfunction()

expect_refusal(avx2-vnni targets "" "The target avx2-vnni needs llc-22")
foreach(rank "" "RANK 40" "RANK 10")
  expect_refusal(baseline targets "target(zen3 ${rank} HALIDE host EXTENDS avx2)" "The target zen3 needs a RANK")
endforeach()

expect_refusal(baseline kernel_table
  "kernel(nearest_wide VARIANT slim TYPES float32 ON baseline SET tile=4 panel=24 depth=1 block=96)"
  "The row nearest_wide slim float32 on baseline (tile=4 panel=24 depth=1 block=96) breaks the rule"
  "'panel divides kGroupMultiple', which here reads '24 divides 32'. Each group of centers starts a panel.")
expect_refusal(baseline kernel_table "alternative(center_bytes ON baseline SET tile=5)"
  "nearest_wide uint8 on baseline 5 (" "from alternative(center_bytes)" "'tile divides block'")
expect_refusal(avx2 tuned "tuned(products avx2 tile=4)"
  "nearest_narrow products float32 on avx2" "tuned(products avx2)" "'floats divides tile', which here reads '8 divides 4'")
expect_refusal(cuda tuned "tuned(marks cuda patch=3)" "'2 divides patch'")
expect_refusal(baseline tuned "tuned(products baseline panel=0)" "'0 divides 32'")
expect_refusal(baseline tuned "tuned(center_bytes baseline depth=1)" "'2 divides depth'")
expect_refusal(baseline tuned "tuned(product baseline tile=8)" "unknown group product")
expect_refusal(baseline tuned "tuned(products avx3 tile=8)" "unknown target avx3")

foreach(case "dot_products VARIANT wide TYPES uint8 ON baseline SET lanes=4;'lanes equals 8'"
             "shortest_distances TYPES float32 ON baseline SET tile=8 panel=4 slots=16;'16 at_most 12'"
             "nearest_color TYPES float64 ON baseline SET tile=64;'tile divides kColorPadding'"
             "diffuse_errors TYPES int32 ON baseline;reads '4 divides tile'"
             "kl_sums TYPES float16 ON baseline SET lanes=1 tile=8;'2 at_most lanes'"
             "nearest_wide VARIANT slim TYPES float32 ON baseline SET tile=4 panel=4 depth=1 block=96;'same_layout'")
  list(POP_FRONT case row)
  expect_refusal(baseline kernel_table "kernel(${row})" "${case}")
endforeach()
expect_refusal(baseline kernel_table [[
kernel(nearest_narrow VARIANT other TYPES float32 ON baseline SET tile=8 panel=4)
kernel(lower_bounds_narrow VARIANT other TYPES float32 ON baseline SET tile=8 panel=2)]]
  "(panel=4 tile=8) breaks the rule 'same_layout': lower_bounds_narrow has no row like it")
