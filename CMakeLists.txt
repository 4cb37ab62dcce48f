cmake_minimum_required(VERSION 3.28)
project(nearkit VERSION 0.1.0 LANGUAGES C CXX)

option(NEARKIT_BUILD_TOOL "Build nearkit::io and the command-line tool" ${PROJECT_IS_TOP_LEVEL})
option(NEARKIT_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(NEARKIT_BUILD_BENCHMARKS "Build the benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(NEARKIT_WARNINGS_AS_ERRORS "Fail the build on a compiler warning" ${PROJECT_IS_TOP_LEVEL})

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

# Fused multiply-adds would make the driver's float64 results depend on the processor.
add_compile_options(-Wall -Wextra -Wshadow -ffp-contract=off $<$<BOOL:${NEARKIT_WARNINGS_AS_ERRORS}>:-Werror>)

if(NEARKIT_BUILD_TOOL)
  add_subdirectory(src/io)
  add_subdirectory(src/cli)
  add_subdirectory(examples)
endif()
