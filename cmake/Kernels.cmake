# Turns the rows of generators/kernel_table.cmake into build rules, one static library for each target, and the
# C++ tables that the dispatcher reads.

# generator(<family> <kernel>...)
#
# Names the kernels in <family>_generator.cpp. Each family is a program of its own, so that a change to one rebuilds no
# other.
function(generator family)
  if(NEARKIT_NATIVE_BUILD)
    add_executable(${family}_generator IMPORTED GLOBAL)
    set_target_properties(${family}_generator PROPERTIES IMPORTED_LOCATION ${NEARKIT_NATIVE_BUILD}/generators/${family}_generator)
  else()
    file(GLOB_RECURSE source ${family}_generator.cpp)
    add_executable(${family}_generator ${source})
    target_link_libraries(${family}_generator PRIVATE nearkit_generator_options)
    target_precompile_headers(${family}_generator REUSE_FROM nearkit_generator_header)
    set_target_properties(${family}_generator PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  endif()
  foreach(kernel IN LISTS ARGN)
    set_property(GLOBAL PROPERTY nearkit_family_${kernel} ${family})
    set_property(GLOBAL APPEND PROPERTY nearkit_kernels ${kernel})
  endforeach()
endfunction()

# tuned(<group> <target> <parameter>=<value>...)
#
# Overrides parameters in the rows of a group, for one target.
function(tuned group target)
  targets_of_row(known ${target})
  set_property(GLOBAL APPEND PROPERTY nearkit_changed_groups ${group})
  set_property(GLOBAL PROPERTY nearkit_tuned_${group}_${target} ${ARGN})
endfunction()

# space(<group>... TRY "<parameter>=<value>,<value>... ..."...)
#
# What ./dev autotune tries for these groups. The parameters within one string are varied together.
function(space)
  cmake_parse_arguments(PARSE_ARGV 0 arg "" "" "TRY")
  list(JOIN arg_TRY "|" sets)
  foreach(group IN LISTS arg_UNPARSED_ARGUMENTS)
    set_property(GLOBAL PROPERTY nearkit_space_${group} "${sets}")
  endforeach()
endfunction()

# alternative(<group> ON <target>... SET <parameter>=<value>...)
#
# Compiles the rows of a group once more with these parameters, for a profile to choose. Comes before those rows.
function(alternative group)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "ON;SET")
  targets_of_row(targets ${arg_ON})
  set_property(GLOBAL APPEND PROPERTY nearkit_changed_groups ${group})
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

# generate_object(<variable> <path> <argument of add_custom_command>...)
#
# Sets the variable to the object at that path within this folder of the build. A kernel depends on neither the compiler
# nor the C library, so another build's will do.
function(generate_object out path)
  if(NEARKIT_NATIVE_KERNELS)
    set(${out} ${NEARKIT_NATIVE_BUILD}/generators/${path} PARENT_SCOPE)
  else()
    add_custom_command(OUTPUT ${CMAKE_CURRENT_BINARY_DIR}/${path} ${ARGN} VERBATIM)
    set(${out} ${CMAKE_CURRENT_BINARY_DIR}/${path} PARENT_SCOPE)
  endif()
endfunction()

# One object, and its row in the dispatcher's table. The parameters follow.
function(compile_row kernel variant type target group alternative)
  check_row(${kernel} "${variant}" ${type} ${target} "${group}" "${alternative}" ${ARGN})
  get_property(family GLOBAL PROPERTY nearkit_family_${kernel})
  get_property(halide_target GLOBAL PROPERTY nearkit_HALIDE_${target})
  get_property(threads GLOBAL PROPERTY nearkit_THREADS_${target})
  get_property(emit GLOBAL PROPERTY nearkit_EMIT_${target})
  get_property(assemble GLOBAL PROPERTY nearkit_ASSEMBLE_${target})
  get_property(tools GLOBAL PROPERTY nearkit_TOOLS_${target})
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
  generate_object(object ${target}/${name}.o
    COMMAND ${program} -g ${kernel} -f ${symbol} -n ${name} -o ${dir} -e ${emit},stmt,device_code
            target=${halide_target}-no_runtime type=${type} ${ARGN}
    COMMAND sh ${assemble} ${dir}/${name}
    DEPENDS ${family}_generator ${assemble} ${tools}
    COMMENT "Generating ${name} for ${target}")
  set_property(GLOBAL APPEND PROPERTY nearkit_objects_${target} ${object})
  set_property(GLOBAL APPEND PROPERTY nearkit_functions_${target} ${symbol}_argv ${symbol}_metadata)
  set_property(GLOBAL APPEND_STRING PROPERTY nearkit_symbols_${kernel}
    "int ${symbol}_argv(void**);\nconst halide_filter_metadata_t* ${symbol}_metadata();\n")
  set(row "    {${target_index}, ElementType::${type}, \"${variant}\", \"${parameters}\", ${symbol}_argv, \"${group}\", \"${alternative}\"},\n")
  string(REPLACE "\"\"" "{}" row "${row}")  # An empty string would cost a relocation.
  set_property(GLOBAL APPEND_STRING PROPERTY nearkit_rows_${kernel} "${row}")
  set_property(GLOBAL APPEND_STRING PROPERTY nearkit_metadata_${kernel} "    ${symbol}_metadata,\n")
  if(NOT variant)
    set(variant_name plain)
  else()
    set(variant_name ${variant})
  endif()
  set_property(GLOBAL APPEND PROPERTY nearkit_variants_${kernel} ${variant_name})
  set_property(GLOBAL APPEND_STRING PROPERTY nearkit_variant_rows_${kernel}_${variant_name} "${row}")
  if(group AND NOT alternative)
    get_property(space GLOBAL PROPERTY nearkit_space_${group})
    set_property(GLOBAL APPEND_STRING PROPERTY nearkit_grouped_rows
      "${group}\t${target}\t${family}\t${kernel}\t${variant}\t${type}\t${halide_target}\t${emit}\t${parameters}\t${space}\t${rules}\n")
  endif()
endfunction()

# kernel(<kernel> [VARIANT <name>] TYPES <element type>... ON <target>... [GROUP <name>] [SET <parameter>=<value>...])
#
# Compiles the kernel once for each type and target. The type goes to the generator's `type` parameter. The rows of
# a GROUP share a layout, and so are tuned together.
function(kernel kernel)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "VARIANT;GROUP" "TYPES;ON;SET")
  set_property(GLOBAL APPEND PROPERTY nearkit_groups ${arg_GROUP})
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
  get_property(metadata GLOBAL PROPERTY nearkit_metadata_${kernel})
  get_property(variants GLOBAL PROPERTY nearkit_variants_${kernel})
  list(REMOVE_DUPLICATES variants)
  set(variant_tables "")
  foreach(variant IN LISTS variants)
    get_property(some GLOBAL PROPERTY nearkit_variant_rows_${kernel}_${variant})
    string(APPEND variant_tables "static constexpr KernelRow k_${variant}[] = {\n${some}};\n"
           "extern constinit const KernelRows ${variant}{\"${kernel}\", k_${variant}};\n")
  endforeach()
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

# Defines nearkit_kernels_<target>, and adds an object to nearkit_stubs that has the same symbols and no code. The stubs
# come last on a link line, and so stand in for each library that is left off it. nearkit_link_targets() does that.
function(add_target_library target)
  string(MAKE_C_IDENTIFIER nearkit_linked_${target} linked)
  get_property(objects GLOBAL PROPERTY nearkit_objects_${target})
  get_property(stubs GLOBAL PROPERTY nearkit_functions_${target})
  list(TRANSFORM stubs REPLACE ".+" "[[gnu::alias(\"${linked}\")]] extern const void* const \\0")
  list(JOIN stubs ";\n" stubs)
  set(stem ${NEARKIT_GENERATED_DIR}/${target})
  get_property(gpu GLOBAL PROPERTY nearkit_GPU_${target})
  set(content "extern \"C\" const void* const ${linked} = &${linked};\n")
  get_property(extends GLOBAL PROPERTY nearkit_EXTENDS_${target})
  if(gpu AND NOT extends)
    string(MAKE_C_IDENTIFIER nearkit_driver_${target} driver)
    set(content "extern \"C\" const void* const ${driver};\nextern \"C\" const void* const ${linked} = &${driver};\n")
  endif()
  file(CONFIGURE OUTPUT ${stem}_linked.cpp CONTENT "${content}")
  file(CONFIGURE OUTPUT ${stem}_stubs.cpp
       CONTENT "extern \"C\" {\nextern const void* const ${linked} = nullptr;\n${stubs};\n}\n")
  target_sources(nearkit_stubs PRIVATE ${stem}_stubs.cpp)

  add_halide_objects(nearkit_kernels_${target} ${objects} ${stem}_linked.cpp)
  target_link_libraries(nearkit_kernels_${target} PUBLIC nearkit_halide_runtime nearkit_stubs)
  if(gpu)
    target_link_libraries(nearkit_kernels_${target} PUBLIC nearkit_drivers)
  endif()
  string(MAKE_C_IDENTIFIER NEARKIT_WITHOUT_${target} without)
  target_link_libraries(nearkit_kernels INTERFACE
    "$<$<NOT:$<BOOL:$<TARGET_PROPERTY:${without}>>>:$<TARGET_NAME:nearkit_kernels_${target}>>")
  set_property(TARGET nearkit_kernels APPEND PROPERTY NEARKIT_EXTENDS "${target}=${extends}")
  set_property(TARGET nearkit_kernels PROPERTY EXPORT_PROPERTIES NEARKIT_EXTENDS)
endfunction()

# Defines nearkit_kernels: the tables, and behind them each target's library and the one Halide runtime they share.
function(finish_kernel_table cpu_runtime gpu_runtime)
  check_kernel_table()
  get_property(targets GLOBAL PROPERTY nearkit_targets)
  get_property(kernels GLOBAL PROPERTY nearkit_kernels)

  list(GET kernels 0 first)
  get_property(family GLOBAL PROPERTY nearkit_family_${first})
  # The linker takes the second only for what the first lacks. Their symbols are weak, so the two then merge.
  foreach(pair "halide_runtime;${cpu_runtime}" "halide_gpu_runtime;${gpu_runtime}")
    list(POP_FRONT pair name)
    generate_object(object ${name}.o
      COMMAND $<TARGET_FILE:${family}_generator> -r ${name} -o ${CMAKE_CURRENT_BINARY_DIR} -e object target=${pair}
      COMMENT "Generating ${name}")
    list(APPEND runtimes ${object})
  endforeach()
  add_halide_objects(nearkit_halide_runtime ${runtimes})
  target_link_libraries(nearkit_halide_runtime PUBLIC Threads::Threads ${CMAKE_DL_LIBS})

  set(sources ${NEARKIT_GENERATED_DIR}/targets.cpp)
  foreach(kernel IN LISTS kernels)
    write_kernel_rows(${kernel})
    string(APPEND kernel_list "NEARKIT_KERNEL(${kernel})\n")
  endforeach()
  file(CONFIGURE OUTPUT ${NEARKIT_GENERATED_DIR}/kernel_list.inc CONTENT "${kernel_list}")
  get_property(grouped GLOBAL PROPERTY nearkit_grouped_rows)
  file(CONFIGURE OUTPUT ${NEARKIT_GENERATED_DIR}/groups.tsv CONTENT "${grouped}")
  get_property(constants GLOBAL PROPERTY nearkit_constants)
  file(CONFIGURE OUTPUT ${NEARKIT_GENERATED_DIR}/kernel_limits.h CONTENT
       "// Generated from generators/kernel_rules.cmake.\n#pragma once\nnamespace nearkit::detail {\n${constants}}\n")

  add_library(nearkit_kernels STATIC ${sources})
  target_include_directories(nearkit_kernels PRIVATE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
  target_compile_options(nearkit_kernels PRIVATE -O0 -fdata-sections)
  add_library(nearkit_stubs STATIC)
  foreach(target IN LISTS targets)
    add_target_library(${target})
  endforeach()
endfunction()
