add_library(nearkit STATIC
  blocks/aggregate.cpp
  blocks/assign.cpp
  blocks/scan.cpp
  data/checks.cpp
  data/convert.cpp
  data/dataset.cpp
  data/lists.cpp
  data/range.cpp
  data/rows.cpp
  data/weights.cpp
  device/chunks.cpp
  device/device_blocks.cpp
  device/device_dataset.cpp
  device/device_distances.cpp
  device/device_engine.cpp
  device/device_labeler.cpp
  device/device_rounds.cpp
  device/device_rows.cpp
  device/device_screen.cpp
  device/device_sums.cpp
  kmeans/dense_rounds.cpp
  kmeans/distinct_rows.cpp
  kmeans/farthest.cpp
  kmeans/fused_pass.cpp
  kmeans/host_engine.cpp
  kmeans/kmeans.cpp
  kmeans/lloyd.cpp
  kmeans/lottery.cpp
  kmeans/means.cpp
  kmeans/score_tracker.cpp
  kmeans/screened_rounds.cpp
  kmeans/seeding.cpp
  search/bounds.cpp
  search/costs.cpp
  search/encoder.cpp
  search/frame.cpp
  search/groups.cpp
  search/labeler.cpp
  search/ladder.cpp
  search/methods.cpp
  search/narrow_screen.cpp
  search/packed_centers.cpp
  search/search.cpp
  search/wide_rows.cpp
  search/wide_screen.cpp
  sums/cluster_sums.cpp
  sums/grid.cpp
  sums/score.cpp)
add_library(nearkit::nearkit ALIAS nearkit)
target_include_directories(nearkit PUBLIC ${PROJECT_SOURCE_DIR}/include PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_features(nearkit PUBLIC cxx_std_20)
target_link_libraries(nearkit PRIVATE nearkit_runtime)

# The library with its private headers, for the tests and the benchmarks.
add_library(nearkit_internals INTERFACE)
target_include_directories(nearkit_internals INTERFACE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(nearkit_internals INTERFACE nearkit nearkit_runtime)
