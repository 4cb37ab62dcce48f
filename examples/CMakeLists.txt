add_executable(nearkit_demo demo.cpp)
set_target_properties(nearkit_demo PROPERTIES OUTPUT_NAME nearkit-demo)
target_link_libraries(nearkit_demo PRIVATE nearkit::nearkit nearkit::io)
# It is the first thing that a newcomer builds, so it waits for no kernel that this machine cannot run.
host_targets(targets)
nearkit_link_targets(nearkit_demo ${targets})

add_executable(nearkit_own_loop own_loop.cpp)
target_link_libraries(nearkit_own_loop PRIVATE nearkit::nearkit)

# This one is a project of its own too.
add_executable(nearkit_consumer consumer/main.cpp)
target_link_libraries(nearkit_consumer PRIVATE nearkit::nearkit)

# The tests build the other folders outside the tree. This is never built, and only tells clang-tidy their flags.
if(TARGET nearkit_generator_options)
  add_library(nearkit_own_pipeline OBJECT EXCLUDE_FROM_ALL own_pipeline/main.cpp own_pipeline/segment_generator.cpp)
  target_link_libraries(nearkit_own_pipeline PRIVATE nearkit_generator_options)
endif()
