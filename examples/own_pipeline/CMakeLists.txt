# A project of its own, on an installed nearkit and Halide. The program links neither.
cmake_minimum_required(VERSION 3.28)
project(own_pipeline LANGUAGES C CXX)
find_package(nearkit 0.2 REQUIRED COMPONENTS halide)

add_halide_generator(generators SOURCES segment_generator.cpp LINK_LIBRARIES nearkit::halide)
add_halide_library(segment FROM generators)
add_halide_library(segment_as_nearkit FROM generators GENERATOR segment PARAMS own_schedule=false USE_RUNTIME segment.runtime)

add_executable(own_pipeline main.cpp)
target_link_libraries(own_pipeline PRIVATE segment segment_as_nearkit)
target_compile_features(own_pipeline PRIVATE cxx_std_17)
