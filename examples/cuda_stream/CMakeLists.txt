# A project of its own, on an installed nearkit and a CUDA toolkit.
cmake_minimum_required(VERSION 3.20)
project(cuda_stream LANGUAGES C)
find_package(nearkit 0.3 REQUIRED)
find_package(CUDAToolkit REQUIRED)

add_executable(cuda_stream cuda_stream.c)
target_link_libraries(cuda_stream PRIVATE nearkit::c CUDA::cuda_driver)
