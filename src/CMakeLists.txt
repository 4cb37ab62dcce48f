file(GLOB sources CONFIGURE_DEPENDS */*.cpp)
list(FILTER sources EXCLUDE REGEX "/src/(check|cli|io|mpi|python)/[^/]*$")
add_library(nearkit STATIC ${sources})
add_library(nearkit::nearkit ALIAS nearkit)
target_include_directories(nearkit PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                   PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_features(nearkit PUBLIC cxx_std_20)
target_link_libraries(nearkit PRIVATE nearkit_runtime)
precompile_standard_headers(nearkit)

# The library with its private headers, for the tests and the benchmarks.
add_library(nearkit_internals INTERFACE)
target_include_directories(nearkit_internals INTERFACE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(nearkit_internals INTERFACE nearkit nearkit_runtime)
