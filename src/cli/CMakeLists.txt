find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp */*.cpp)
add_executable(nearkit_cli ${sources})
set_target_properties(nearkit_cli PROPERTIES OUTPUT_NAME nearkit)
target_link_libraries(nearkit_cli PRIVATE
  nearkit::nearkit nearkit::io nearkit_check CLI11::CLI11 nlohmann_json::nlohmann_json)
# Parsing a few arguments takes no time, and optimising CLI11 takes most of this folder's build.
set_source_files_properties(arguments/command_line.cpp PROPERTIES COMPILE_OPTIONS -O0 SKIP_PRECOMPILE_HEADERS ON)
precompile_standard_headers(nearkit_cli)
target_compile_options(nearkit_cli PRIVATE -O2)
