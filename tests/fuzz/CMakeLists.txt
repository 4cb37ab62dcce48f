# A project of its own, since libFuzzer needs Clang and the readers need no kernels. `./dev fuzz` builds and runs it.
cmake_minimum_required(VERSION 3.28)
project(nearkit_fuzz LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
cmake_path(SET root NORMALIZE ${PROJECT_SOURCE_DIR}/../..)
add_compile_options(-O1 -gline-tables-only -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all)
add_compile_definitions(_GLIBCXX_ASSERTIONS)
add_link_options(-fsanitize=fuzzer,address,undefined)

file(GLOB sources CONFIGURE_DEPENDS ${root}/src/io/*.cpp ${root}/src/io/table/*.cpp ${root}/src/io/image/*.cpp)
list(FILTER sources EXCLUDE REGEX "(array|png|jpeg)_writer\\.cpp$")
add_library(readers STATIC targets.cpp ${sources})
target_include_directories(readers PUBLIC ${root}/src ${root}/include)
target_link_libraries(readers PUBLIC png jpeg zip deflate z)
target_precompile_headers(readers PRIVATE <algorithm> <cmath> <functional> <map> <memory> <optional> <string> <vector>)

file(GLOB parsers CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/seeds seeds/*)
foreach(parser IN LISTS parsers)
  add_executable(fuzz_${parser} entry.cpp)
  target_link_libraries(fuzz_${parser} PRIVATE readers)
endforeach()
