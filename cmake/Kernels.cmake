# Turns the rows of generators/kernel_table.cmake into build rules, one static library for each target, and the
# C++ tables that the dispatcher reads.

# generator(<family> <kernel>...)
#
# Names the kernels in <family>_generator.cpp. Each family is a program of its own and has a header of its own,
# kernels/<family>.h, so that a change to one rebuilds no other.
function(generator family)
  if(NEARKIT_NATIVE_BUILD)
    add_executable(${family}_generator IMPORTED GLOBAL)
    set_target_properties(${family}_generator PROPERTIES IMPORTED_LOCATION ${NEARKIT_NATIVE_BUILD}/generators/${family}_generator)
  else()
    add_executable(${family}_generator ${family}_generator.cpp)
    target_link_libraries(${family}_generator PRIVATE nearkit_generator_options)
    target_precompile_headers(${family}_generator REUSE_FROM nearkit_generator_header)
    set_target_properties(${family}_generator PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  endif()
  foreach(kernel IN LISTS ARGN)
    set_property(GLOBAL PROPERTY nearkit_family_${kernel} ${family})
    set_property(GLOBAL APPEND PROPERTY nearkit_kernels ${kernel})
    string(APPEND declarations "extern const KernelRows ${kernel};\n")
  endforeach()
  configure_file(${CMAKE_CURRENT_FUNCTION_LIST_DIR}/templates/family.h.in ${NEARKIT_GENERATED_DIR}/kernels/${family}.h @ONLY)
endfunction()

# tuned(<group> <target> <parameter>=<value>...)
#
# Overrides parameters in the rows of a group, for one target.
function(tuned group target)
  set_property(GLOBAL PROPERTY nearkit_tuned_${group}_${target} ${ARGN})
endfunction()

# alternative(<group> ON <target>... SET <parameter>=<value>...)
#
# Compiles the rows of a group once more with these parameters, for a profile to choose. Comes before those rows.
function(alternative group)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "ON;SET")
  targets_of_row(targets ${arg_ON})
  list(JOIN arg_SET "," parameters)
  foreach(target IN LISTS targets)
    set_property(GLOBAL APPEND PROPERTY nearkit_alternatives_${group}_${target} ${parameters})
  endforeach()
endfunction()

function(override_parameters list)
  foreach(pair IN LISTS ARGN)
    string(REGEX REPLACE "=.*" "" key ${pair})
    list(TRANSFORM ${list} REPLACE "^${key}=.*" ${pair})
    if(NOT pair IN_LIST ${list})
      list(APPEND ${list} ${pair})
    endif()
  endforeach()
  set(${list} ${${list}} PARENT_SCOPE)
endfunction()

# One object, and its row in the dispatcher's table. The parameters follow.
function(compile_row kernel variant type target group alternative)
  get_property(family GLOBAL PROPERTY nearkit_family_${kernel})
  get_property(halide_target GLOBAL PROPERTY nearkit_HALIDE_${target})
  get_property(threads GLOBAL PROPERTY nearkit_THREADS_${target})
  get_property(targets GLOBAL PROPERTY nearkit_targets)
  list(FIND targets ${target} target_index)
  list(JOIN ARGN " " parameters)
  set(dir ${CMAKE_CURRENT_BINARY_DIR}/${target})
  file(MAKE_DIRECTORY ${dir})
  string(JOIN _ name ${kernel} ${variant} ${type} ${alternative})
  string(MAKE_C_IDENTIFIER nearkit_${name}_${target} symbol)
  set(program $<TARGET_FILE:${family}_generator>)
  if(threads)
    set(program env NEARKIT_BLOCK_THREADS=${threads} ${program})
  endif()
  # The source that a driver compiles is written out too, for the tests and for reading.
  add_custom_command(
    OUTPUT ${dir}/${name}.o
    COMMAND ${program} -g ${kernel} -f ${symbol} -n ${name} -o ${dir} -e object,stmt,device_code
            target=${halide_target}-no_runtime type=${type} ${ARGN}
    DEPENDS ${family}_generator
    COMMENT "Generating ${name} for ${target}"
    VERBATIM)
  set_property(GLOBAL APPEND PROPERTY nearkit_objects_${target} ${dir}/${name}.o)
  set_property(GLOBAL APPEND_STRING PROPERTY nearkit_symbols_${kernel} "int ${symbol}_argv(void**);\n")
  set_property(GLOBAL APPEND_STRING PROPERTY nearkit_rows_${kernel}
    "    {${target_index}, ElementType::${type}, \"${variant}\", \"${parameters}\", ${symbol}_argv, \"${group}\", \"${alternative}\"},\n")
  if(group AND NOT alternative)
    set_property(GLOBAL APPEND_STRING PROPERTY nearkit_grouped_rows
                 "${group}\t${target}\t${family}\t${kernel}\t${variant}\t${type}\t${halide_target}\t${parameters}\n")
  endif()
endfunction()

# kernel(<kernel> [VARIANT <name>] TYPES <element type>... ON <target>... [GROUP <name>] [SET <parameter>=<value>...])
#
# Compiles the kernel once for each type and target. The type goes to the generator's `type` parameter. The rows of
# a GROUP share a layout, and so are tuned together.
function(kernel kernel)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "VARIANT;GROUP" "TYPES;ON;SET")
  targets_of_row(targets ${arg_ON})
  foreach(target IN LISTS targets)
    get_property(tuned GLOBAL PROPERTY nearkit_tuned_${arg_GROUP}_${target})
    get_property(alternatives GLOBAL PROPERTY nearkit_alternatives_${arg_GROUP}_${target})
    set(defaults ${arg_SET})
    override_parameters(defaults ${tuned})
    foreach(type IN LISTS arg_TYPES)
      compile_row(${kernel} "${arg_VARIANT}" ${type} ${target} "${arg_GROUP}" "" ${defaults})
      foreach(alternative IN LISTS alternatives)
        string(REPLACE "," ";" changes ${alternative})
        set(parameters ${defaults})
        override_parameters(parameters ${changes})
        # Its name is its values, such as 12x32.
        list(TRANSFORM changes REPLACE ".*=" "")
        list(JOIN changes x name)
        if(NOT parameters STREQUAL defaults)
          compile_row(${kernel} "${arg_VARIANT}" ${type} ${target} ${arg_GROUP} ${name} ${parameters})
        endif()
      endforeach()
    endforeach()
  endforeach()
endfunction()

# Writes the table of a kernel's rows, and appends that file to the list `sources`. Each kernel has a file of its own,
# so that a program links only the kernels that it calls.
function(write_kernel_rows kernel)
  get_property(symbols GLOBAL PROPERTY nearkit_symbols_${kernel})
  get_property(rows GLOBAL PROPERTY nearkit_rows_${kernel})
  configure_file(${CMAKE_CURRENT_FUNCTION_LIST_DIR}/templates/kernel.cpp.in ${NEARKIT_GENERATED_DIR}/${kernel}.cpp @ONLY)
  set(sources ${sources} ${NEARKIT_GENERATED_DIR}/${kernel}.cpp PARENT_SCOPE)
endfunction()

# A static library of objects that Halide made. Halide's runtime has weak symbols, which would merge with those of an
# application's own runtime, so here they all get a prefix. runtime/halide.h does the same for the C++.
function(add_halide_objects name)
  add_library(${name} STATIC ${ARGN})
  set_target_properties(${name} PROPERTIES LINKER_LANGUAGE CXX)
  add_custom_command(TARGET ${name} POST_BUILD VERBATIM
    COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM} -DOBJCOPY=${CMAKE_OBJCOPY} -DARCHIVE=$<TARGET_FILE:${name}>
            -P ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/scripts/prefix_symbols.cmake)
endfunction()

# Defines nearkit_kernels: the tables, and behind them each target's library and the one Halide runtime they share.
function(finish_kernel_table runtime_target)
  get_property(targets GLOBAL PROPERTY nearkit_targets)
  get_property(kernels GLOBAL PROPERTY nearkit_kernels)

  set(runtime_object ${CMAKE_CURRENT_BINARY_DIR}/halide_runtime.o)
  list(GET kernels 0 first)
  get_property(family GLOBAL PROPERTY nearkit_family_${first})
  add_custom_command(
    OUTPUT ${runtime_object}
    COMMAND $<TARGET_FILE:${family}_generator> -r halide_runtime -o ${CMAKE_CURRENT_BINARY_DIR} -e object
            target=${runtime_target}
    COMMENT "Generating the Halide runtime"
    VERBATIM)
  add_halide_objects(nearkit_halide_runtime ${runtime_object})
  target_link_libraries(nearkit_halide_runtime PUBLIC Threads::Threads ${CMAKE_DL_LIBS})

  set(sources ${NEARKIT_GENERATED_DIR}/targets.cpp)
  foreach(kernel IN LISTS kernels)
    write_kernel_rows(${kernel})
    string(APPEND kernel_list "NEARKIT_KERNEL(${kernel})\n")
  endforeach()
  file(CONFIGURE OUTPUT ${NEARKIT_GENERATED_DIR}/kernel_list.inc CONTENT "${kernel_list}")
  get_property(grouped GLOBAL PROPERTY nearkit_grouped_rows)
  file(CONFIGURE OUTPUT ${NEARKIT_GENERATED_DIR}/groups.tsv CONTENT "${grouped}")

  add_library(nearkit_kernels STATIC ${sources})
  target_include_directories(nearkit_kernels PRIVATE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
  target_compile_options(nearkit_kernels PRIVATE -O0)
  foreach(target IN LISTS targets)
    get_property(objects GLOBAL PROPERTY nearkit_objects_${target})
    if(objects)
      add_halide_objects(nearkit_kernels_${target} ${objects})
      target_link_libraries(nearkit_kernels_${target} PUBLIC nearkit_halide_runtime)
      target_link_libraries(nearkit_kernels PUBLIC nearkit_kernels_${target})
    endif()
  endforeach()
endfunction()
