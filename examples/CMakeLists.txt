add_executable(nearkit_demo demo.cpp)
set_target_properties(nearkit_demo PROPERTIES OUTPUT_NAME nearkit-demo)
target_link_libraries(nearkit_demo PRIVATE nearkit::nearkit nearkit::io)

add_executable(nearkit_own_loop own_loop.cpp)
target_link_libraries(nearkit_own_loop PRIVATE nearkit::nearkit)

# This one is a project of its own too.
add_executable(nearkit_consumer consumer/main.cpp)
target_link_libraries(nearkit_consumer PRIVATE nearkit::nearkit)
