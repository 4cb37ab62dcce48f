# A project of its own, in C alone, on an installed nearkit. -DTARGETS=avx2 leaves the other targets out of the program.
cmake_minimum_required(VERSION 3.20)
project(palette LANGUAGES C)
find_package(nearkit 0.2 REQUIRED)

add_executable(palette palette.c)
target_link_libraries(palette PRIVATE nearkit::c)
if(TARGETS)
  nearkit_link_targets(palette ${TARGETS})
endif()
