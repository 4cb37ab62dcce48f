file(GLOB sources CONFIGURE_DEPENDS files/*.cpp kernels/*.cpp data/*.cpp data/*/*.cpp sums/*.cpp tree/*.cpp search/*.cpp
     search/*/*.cpp jobs/*/*.cpp jobs/*/*/*.cpp c/*.cpp)
add_library(nearkit STATIC ${sources})
add_library(nearkit::nearkit ALIAS nearkit)
target_include_directories(nearkit PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                   PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_features(nearkit PUBLIC cxx_std_20)
target_link_libraries(nearkit PRIVATE nearkit_runtime)
precompile_standard_headers(nearkit)
# Their square roots are vectorised only if they need not set errno.
set_source_files_properties(jobs/silhouette/silhouette.cpp jobs/silhouette/silhouette_sample.cpp
                            PROPERTIES COMPILE_OPTIONS -fno-math-errno SKIP_PRECOMPILE_HEADERS ON)
# So that a static link can drop what it does not call.
target_compile_options(nearkit PRIVATE -ffunction-sections -fdata-sections)
optimize_for_size(c/boundary.cpp c/kernels.cpp data/checks.cpp jobs/prepared/aggregator.cpp jobs/prepared/workspace.cpp
                  search/frame.cpp)

# The library with its private headers, for the tests and the benchmarks.
add_library(nearkit_internals INTERFACE)
target_include_directories(nearkit_internals INTERFACE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(nearkit_internals INTERFACE nearkit nearkit_runtime)
