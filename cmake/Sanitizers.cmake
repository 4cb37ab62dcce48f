# Test programs under sanitizers, inside the ordinary build and left out of `all`. Only the libraries' C++ is compiled
# again. The kernels, which no sanitizer can instrument, and the tests' own objects are linked as they are.

set(nearkit_sanitizer_kinds address thread)
set(nearkit_sanitize_address -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all)
set(nearkit_sanitize_thread -fsanitize=thread)

# Defines nearkit_libraries_<kind>, with the objects of all these libraries.
function(add_sanitized_libraries)
  foreach(library IN LISTS ARGN)
    get_target_property(folder ${library} SOURCE_DIR)
    get_target_property(names ${library} SOURCES)
    foreach(name IN LISTS names)
      cmake_path(ABSOLUTE_PATH name BASE_DIRECTORY ${folder})
      list(APPEND sources ${name})
    endforeach()
    list(APPEND includes $<TARGET_PROPERTY:${library},INCLUDE_DIRECTORIES>)
    list(APPEND definitions $<TARGET_PROPERTY:${library},COMPILE_DEFINITIONS>)
  endforeach()
  foreach(kind IN LISTS nearkit_sanitizer_kinds)
    set(objects nearkit_libraries_${kind})
    add_library(${objects} OBJECT EXCLUDE_FROM_ALL ${sources})
    target_include_directories(${objects} PRIVATE ${includes})
    target_compile_definitions(${objects} PRIVATE ${definitions})
    # The arithmetic is in the kernels, so optimising would cost more than it saves. The ordinary build gives the warnings.
    target_compile_options(${objects} PRIVATE ${nearkit_sanitize_${kind}} -O0 -g1 -w)
    precompile_standard_headers(${objects} <charconv> <numeric> <random>)
    # clang-tidy would check each file once for each entry.
    set_target_properties(${objects} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  endforeach()
endfunction()

# Defines <tests>_<kind>. Call it where <tests> is defined, and after its libraries are named.
function(add_sanitized_tests tests)
  get_target_property(libraries ${tests} LINK_LIBRARIES)
  foreach(kind IN LISTS nearkit_sanitizer_kinds)
    # The linker takes the first definition that it meets, so the instrumented objects go first.
    add_executable(${tests}_${kind} EXCLUDE_FROM_ALL $<TARGET_OBJECTS:nearkit_libraries_${kind}> $<TARGET_OBJECTS:${tests}>)
    set_target_properties(${tests}_${kind} PROPERTIES LINKER_LANGUAGE CXX)
    target_link_libraries(${tests}_${kind} PRIVATE ${libraries} nearkit_runtime $<TARGET_NAME_IF_EXISTS:nearkit_io>)
    target_link_options(${tests}_${kind} PRIVATE ${nearkit_sanitize_${kind}})
  endforeach()
endfunction()
