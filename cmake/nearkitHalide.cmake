# nearkit::halide and nearkit_add_kernel(), for the generators in the folder nearkit_GENERATORS_DIR. Needs Halide.
if(NOT TARGET nearkit::halide)
  add_library(nearkit::halide INTERFACE IMPORTED GLOBAL)
  set_target_properties(nearkit::halide PROPERTIES INTERFACE_INCLUDE_DIRECTORIES ${nearkit_GENERATORS_DIR}
                        INTERFACE_COMPILE_FEATURES cxx_std_20 INTERFACE_LINK_LIBRARIES Halide::Halide)
endif()

# nearkit_add_kernel(<name> KERNEL <argmin|scan|aggregate> TYPE <element type> [TARGET <Halide target>])
#
# Defines the static library <name>, with the C function <name> in the header <name>.h. It holds Halide's runtime unless
# the target has the feature no_runtime. The target is `host` by default.
function(nearkit_add_kernel name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "KERNEL;TYPE;TARGET" "")
  set(forms "argmin uint8" "argmin float32" "argmin float64" "scan int64" "scan float64" "aggregate uint8"
            "aggregate int32" "aggregate float32" "aggregate float64")
  if(arg_UNPARSED_ARGUMENTS OR NOT "${arg_KERNEL} ${arg_TYPE}" IN_LIST forms)
    list(JOIN forms ", " choices)
    message(FATAL_ERROR "nearkit_add_kernel(${name}) takes TARGET, and a KERNEL and TYPE from these: ${choices}.")
  endif()
  if(NOT arg_TARGET)
    set(arg_TARGET host)
  endif()
  if(NOT TARGET Halide::Generator)
    find_package(Halide 21 REQUIRED)
  endif()

  if(NOT TARGET nearkit_standalone_generator)
    get_target_property(folder nearkit::halide INTERFACE_INCLUDE_DIRECTORIES)
    add_executable(nearkit_standalone_generator ${folder}/standalone_generator.cpp)
    target_link_libraries(nearkit_standalone_generator PRIVATE nearkit::halide Halide::Generator)
    # Its time goes into libHalide, so optimising it would only slow the build.
    target_compile_options(nearkit_standalone_generator PRIVATE -O0)
  endif()

  # Halide writes the archive, since this machine's own `ar` may not know the target's objects.
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/${name}.kernel)
  set(library ${folder}/${name}.a)
  if(arg_TARGET MATCHES "-windows")
    set(library ${folder}/${name}.lib)
  endif()
  file(MAKE_DIRECTORY ${folder})
  add_custom_command(OUTPUT ${library} ${folder}/${name}.h DEPENDS nearkit_standalone_generator VERBATIM
    COMMAND nearkit_standalone_generator -g ${arg_KERNEL} -f ${name} -o ${folder} -e static_library,c_header
            target=${arg_TARGET} type=${arg_TYPE})
  add_custom_target(${name}.generate ALL DEPENDS ${library})
  add_library(${name} STATIC IMPORTED GLOBAL)
  add_dependencies(${name} ${name}.generate)
  set_target_properties(${name} PROPERTIES IMPORTED_LOCATION ${library} INTERFACE_INCLUDE_DIRECTORIES ${folder})
  target_link_libraries(${name} INTERFACE Halide::Runtime Threads::Threads ${CMAKE_DL_LIBS})
endfunction()
