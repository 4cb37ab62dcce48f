find_package(PNG REQUIRED)
find_package(ZLIB REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp */*.cpp)
add_library(nearkit_io STATIC ${sources})
add_library(nearkit::io ALIAS nearkit_io)
# Only the core's headers are used, so this library builds without waiting for the kernels.
target_include_directories(nearkit_io PUBLIC ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(nearkit_io PRIVATE PNG::PNG ZLIB::ZLIB)
