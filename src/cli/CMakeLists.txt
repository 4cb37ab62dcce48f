find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

add_executable(nearkit_cli
  check_command.cpp
  command_line.cpp
  common_options.cpp
  console.cpp
  files.cpp
  info_command.cpp
  kmeans_command.cpp
  main.cpp
  progress_bar.cpp
  report.cpp
  values.cpp)
set_target_properties(nearkit_cli PROPERTIES OUTPUT_NAME nearkit)
target_link_libraries(nearkit_cli PRIVATE
  nearkit::nearkit nearkit::io nearkit_check CLI11::CLI11 nlohmann_json::nlohmann_json)
# Parsing a few arguments takes no time, and optimising CLI11 takes most of this folder's build.
set_source_files_properties(command_line.cpp PROPERTIES COMPILE_OPTIONS -O1)
