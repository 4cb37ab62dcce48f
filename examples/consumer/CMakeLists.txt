# A project of its own. It uses an installed nearkit, or with -DNEARKIT_GIT=URL builds one.
cmake_minimum_required(VERSION 3.20)
project(consumer LANGUAGES CXX)

if(NEARKIT_GIT)
  include(FetchContent)
  FetchContent_Declare(nearkit GIT_REPOSITORY ${NEARKIT_GIT} GIT_TAG HEAD)
  FetchContent_MakeAvailable(nearkit)
else()
  find_package(nearkit 0.1 REQUIRED)
endif()

add_executable(consumer main.cpp)
target_link_libraries(consumer PRIVATE nearkit::nearkit)
