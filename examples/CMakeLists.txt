add_executable(nearkit_demo demo.cpp)
set_target_properties(nearkit_demo PROPERTIES OUTPUT_NAME nearkit-demo)
target_link_libraries(nearkit_demo PRIVATE nearkit::nearkit nearkit::io)
