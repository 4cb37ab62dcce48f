# The cases that `nearkit check`, the kernel tests and the benchmarks share. It links every kernel, and none of
# the driver.
add_library(nearkit_check STATIC
  bounds_case.cpp
  case.cpp
  distance_cases.cpp
  exact_number.cpp
  fused_case.cpp
  list_cases.cpp
  prepare_cases.cpp
  scan_cases.cpp
  screen_cases.cpp
  screen_contract.cpp
  setup.cpp
  sum_cases.cpp
  table_row.cpp
  tensor.cpp)
target_include_directories(nearkit_check PUBLIC ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(nearkit_check PUBLIC nearkit_runtime)
