# Turns the rows of generators/kernel_table.cmake into build rules, one static library for each target, and the
# C++ tables that the dispatcher reads.

set(NEARKIT_GENERATED_DIR ${PROJECT_BINARY_DIR}/generated)

# target(<name> HALIDE <target string> [NEEDS <processor feature>...] [EXTENDS <target>] [GPU] DESCRIPTION <text>)
#
# A target runs where the processor has every feature in NEEDS. One that EXTENDS another needs that one's
# features too, and borrows from it every kernel for which it has no row of its own. A GPU target runs on a
# device that the runtime's driver of the same name finds.
function(target name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "GPU" "HALIDE;EXTENDS;DESCRIPTION" "NEEDS")
  get_property(names GLOBAL PROPERTY nearkit_targets)
  list(FIND names "${arg_EXTENDS}" parent)
  list(JOIN arg_NEEDS " " needs)
  set_property(GLOBAL APPEND PROPERTY nearkit_targets ${name})
  set(gpu true)
  if(NOT arg_GPU)
    # A device gets its rows in chunks below 2 GB, and its kernels are better off with 32-bit indices.
    string(APPEND arg_HALIDE -large_buffers)
    set(gpu false)
  endif()
  set_property(GLOBAL PROPERTY nearkit_halide_${name} ${arg_HALIDE}-user_context-no_bounds_query)
  set_property(GLOBAL APPEND_STRING PROPERTY nearkit_target_rows
               "    {\"${name}\", \"${needs}\", ${parent}, \"${arg_DESCRIPTION}\", ${gpu}},\n")
endfunction()

# generator(<family> <kernel>...)
#
# Names the kernels in <family>_generator.cpp. Each family is a program of its own and has a header of its own,
# kernels/<family>.h, so that a change to one rebuilds no other.
function(generator family)
  add_executable(${family}_generator ${family}_generator.cpp)
  target_link_libraries(${family}_generator PRIVATE nearkit_generator_options)
  target_precompile_headers(${family}_generator REUSE_FROM nearkit_generator_header)
  set_target_properties(${family}_generator PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  foreach(kernel IN LISTS ARGN)
    set_property(GLOBAL PROPERTY nearkit_family_${kernel} ${family})
    set_property(GLOBAL APPEND PROPERTY nearkit_kernels ${kernel})
    string(APPEND declarations "extern const KernelRows ${kernel};\n")
  endforeach()
  configure_file(${CMAKE_CURRENT_FUNCTION_LIST_DIR}/templates/family.h.in ${NEARKIT_GENERATED_DIR}/kernels/${family}.h @ONLY)
endfunction()

# kernel(<kernel> [VARIANT <name>] TYPES <element type>... ON <target>... [SET <parameter>=<value>...])
#
# Compiles the kernel once for each type and target. The type goes to the generator's `type` parameter.
function(kernel kernel)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "VARIANT" "TYPES;ON;SET")
  get_property(family GLOBAL PROPERTY nearkit_family_${kernel})
  get_property(targets GLOBAL PROPERTY nearkit_targets)
  list(JOIN arg_SET " " parameters)
  foreach(target IN LISTS arg_ON)
    get_property(halide_target GLOBAL PROPERTY nearkit_halide_${target})
    list(FIND targets ${target} target_index)
    if(target_index EQUAL -1)
      message(FATAL_ERROR "The kernel ${kernel} names the unknown target ${target}")
    endif()
    set(dir ${CMAKE_CURRENT_BINARY_DIR}/${target})
    file(MAKE_DIRECTORY ${dir})
    foreach(type IN LISTS arg_TYPES)
      string(JOIN _ name ${kernel} ${arg_VARIANT} ${type})
      string(MAKE_C_IDENTIFIER nearkit_${name}_${target} symbol)
      # The source that a driver compiles is written out too, for the tests and for reading.
      add_custom_command(
        OUTPUT ${dir}/${name}.o
        COMMAND ${family}_generator -g ${kernel} -f ${symbol} -n ${name} -o ${dir} -e object,stmt,device_code
                target=${halide_target}-no_runtime type=${type} ${arg_SET}
        DEPENDS ${family}_generator
        COMMENT "Generating ${name} for ${target}"
        VERBATIM)
      set_property(GLOBAL APPEND PROPERTY nearkit_objects_${target} ${dir}/${name}.o)
      set_property(GLOBAL APPEND_STRING PROPERTY nearkit_symbols_${kernel} "int ${symbol}_argv(void**);\n")
      set_property(GLOBAL APPEND_STRING PROPERTY nearkit_rows_${kernel}
                   "    {${target_index}, ElementType::${type}, \"${arg_VARIANT}\", \"${parameters}\", ${symbol}_argv},\n")
    endforeach()
  endforeach()
endfunction()

# Defines nearkit_kernels: the tables, and behind them each target's library and the one Halide runtime they share.
function(finish_kernel_table runtime_target)
  get_property(targets GLOBAL PROPERTY nearkit_targets)
  get_property(kernels GLOBAL PROPERTY nearkit_kernels)
  set(templates ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/templates)

  set(runtime_object ${CMAKE_CURRENT_BINARY_DIR}/halide_runtime.o)
  list(GET kernels 0 first)
  get_property(family GLOBAL PROPERTY nearkit_family_${first})
  add_custom_command(
    OUTPUT ${runtime_object}
    COMMAND ${family}_generator -r halide_runtime -o ${CMAKE_CURRENT_BINARY_DIR} -e object target=${runtime_target}
    COMMENT "Generating the Halide runtime"
    VERBATIM)
  add_library(nearkit_halide_runtime STATIC ${runtime_object})
  set_target_properties(nearkit_halide_runtime PROPERTIES LINKER_LANGUAGE CXX)
  target_link_libraries(nearkit_halide_runtime PUBLIC Threads::Threads ${CMAKE_DL_LIBS})

  # A source file for each kernel, so that a program links only the kernels that it calls.
  foreach(kernel IN LISTS kernels)
    get_property(symbols GLOBAL PROPERTY nearkit_symbols_${kernel})
    get_property(rows GLOBAL PROPERTY nearkit_rows_${kernel})
    configure_file(${templates}/kernel.cpp.in ${NEARKIT_GENERATED_DIR}/${kernel}.cpp @ONLY)
    list(APPEND sources ${NEARKIT_GENERATED_DIR}/${kernel}.cpp)
    string(APPEND kernel_list "NEARKIT_KERNEL(${kernel})\n")
  endforeach()
  file(CONFIGURE OUTPUT ${NEARKIT_GENERATED_DIR}/kernel_list.inc CONTENT "${kernel_list}")
  get_property(rows GLOBAL PROPERTY nearkit_target_rows)
  configure_file(${templates}/targets.cpp.in ${NEARKIT_GENERATED_DIR}/targets.cpp @ONLY)

  add_library(nearkit_kernels STATIC ${sources} ${NEARKIT_GENERATED_DIR}/targets.cpp)
  target_include_directories(nearkit_kernels PRIVATE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
  foreach(target IN LISTS targets)
    get_property(objects GLOBAL PROPERTY nearkit_objects_${target})
    add_library(nearkit_kernels_${target} STATIC ${objects})
    set_target_properties(nearkit_kernels_${target} PROPERTIES LINKER_LANGUAGE CXX)
    target_link_libraries(nearkit_kernels_${target} PUBLIC nearkit_halide_runtime)
    target_link_libraries(nearkit_kernels PUBLIC nearkit_kernels_${target})
  endforeach()
endfunction()
