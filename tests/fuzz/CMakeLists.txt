# A project of its own, since libFuzzer needs Clang. `./dev fuzz` builds and runs it.
# The readers are compiled here. The fit that takes a checkpoint or a profile comes from the build in NEARKIT_BUILD.
cmake_minimum_required(VERSION 3.28)
project(nearkit_fuzz LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
cmake_path(SET root NORMALIZE ${PROJECT_SOURCE_DIR}/../..)
add_compile_options(-O1 -gline-tables-only -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all)
add_compile_definitions(_GLIBCXX_ASSERTIONS)
add_link_options(-fsanitize=fuzzer,address,undefined)

file(GLOB sources CONFIGURE_DEPENDS ${root}/src/files/*.cpp ${root}/src/io/*.cpp ${root}/src/io/table/*.cpp
     ${root}/src/io/image/*.cpp)
list(FILTER sources EXCLUDE REGEX "(png_writer|geotiff)\\.cpp$")
list(APPEND sources ${root}/src/jobs/kmeans/checkpoint.cpp ${root}/src/jobs/neighbors/index/index_file.cpp
     ${root}/runtime/profile.cpp)
add_library(readers OBJECT targets.cpp ${sources})
target_include_directories(readers PUBLIC ${root} ${root}/src ${root}/include ${NEARKIT_BUILD}/generated)
file(GLOB parts ${NEARKIT_BUILD}/runtime/libnearkit_*.a ${NEARKIT_BUILD}/generators/libnearkit_*.a)
set(core ${NEARKIT_BUILD}/src/libnearkit.a ${parts})
target_link_libraries(readers PUBLIC "$<LINK_GROUP:RESCAN,${core}>" png jpeg zip deflate z)
target_precompile_headers(readers PRIVATE <algorithm> <cmath> <functional> <map> <memory> <optional> <string> <vector>)

file(GLOB parsers CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/seeds seeds/*)
foreach(parser IN LISTS parsers)
  add_executable(fuzz_${parser} entry.cpp)
  target_link_libraries(fuzz_${parser} PRIVATE readers)
endforeach()
