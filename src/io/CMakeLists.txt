find_package(PNG REQUIRED)
find_package(JPEG REQUIRED)
find_package(ZLIB REQUIRED)
find_package(nlohmann_json REQUIRED)
# These have no CMake package, or on Debian one that insists on command-line tools that are packaged apart.
find_path(DEFLATE_INCLUDE_DIR libdeflate.h REQUIRED)
find_library(DEFLATE_LIBRARY deflate REQUIRED)
find_path(ZIP_INCLUDE_DIR zip.h REQUIRED)
find_library(ZIP_LIBRARY zip REQUIRED)
# These two are loaded on demand, so only their headers are needed here.
find_package(PkgConfig REQUIRED)
pkg_check_modules(PANGO REQUIRED pangocairo)
find_path(GEOTIFF_INCLUDE_DIR geotiffio.h PATH_SUFFIXES geotiff libgeotiff REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp */*.cpp ${PROJECT_SOURCE_DIR}/src/files/*.cpp)
add_library(nearkit_io STATIC ${sources})
add_library(nearkit::io ALIAS nearkit_io)
# It has its own copy of src/files, and otherwise uses only the core's headers, so it links without the core.
target_include_directories(nearkit_io PUBLIC
  "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR};${PROJECT_SOURCE_DIR}/src;${PROJECT_SOURCE_DIR}/include>")
target_include_directories(nearkit_io SYSTEM PRIVATE ${DEFLATE_INCLUDE_DIR} ${ZIP_INCLUDE_DIR} ${PANGO_INCLUDE_DIRS}
                                                  ${GEOTIFF_INCLUDE_DIR})
target_link_libraries(nearkit_io PRIVATE
  "$<BUILD_INTERFACE:PNG::PNG;JPEG::JPEG;ZLIB::ZLIB;nlohmann_json::nlohmann_json;${DEFLATE_LIBRARY};${ZIP_LIBRARY}>"
  "$<INSTALL_INTERFACE:png;jpeg;z;deflate;zip;Threads::Threads>" ${CMAKE_DL_LIBS})
precompile_standard_headers(nearkit_io)
