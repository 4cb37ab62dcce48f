# On x86-64, Halide writes assembly, and GNU as is allowed only the instructions that the target NEEDS. So a kernel
# that uses any other fails the build, and not on a user's processor.

find_program(NEARKIT_AS NAMES x86_64-linux-gnu-as as DOC "The GNU assembler for x86-64")
find_program(NEARKIT_LLC NAMES llc-22 DOC "LLVM's compiler, for the targets that Halide has no name for")

# Writes <target>/assemble, a script that makes the final STEM.o of what Halide wrote, and sets the property
# nearkit_EMIT_<target> to what Halide has to write. Where a tool is missing that is the object itself, unless the target
# is a SUBSET. Then it sets `lacking` to the tool.
function(prepare_assembler target lacking)
  foreach(key GPU HALIDE THREADS ALL_NEEDS SUBSET LLC EMIT)
    get_property(${key} GLOBAL PROPERTY nearkit_${key}_${target})
  endforeach()
  if(EMIT)
    return()
  endif()
  string(JOIN + march generic64 ${ALL_NEEDS})
  string(REGEX REPLACE "(vnni|bitalg|vbmi2|vpopcntdq|bf16|fp16)" "_\\1" march ${march})
  set(refused TRUE)
  if(NEARKIT_PROCESSOR STREQUAL x86_64 AND NOT GPU)
    execute_process(COMMAND ${NEARKIT_AS} --64 -march=${march} /dev/null -o ${CMAKE_CURRENT_BINARY_DIR}/empty.o
                    RESULT_VARIABLE refused OUTPUT_QUIET ERROR_QUIET)
  endif()

  set(emit assembly)
  set(script "#!/bin/sh\nset -e\n")
  if(refused AND SUBSET)
    set(${lacking} "a GNU assembler that knows its instructions (NEARKIT_AS)" PARENT_SCOPE)
    return()
  elseif(LLC AND NOT NEARKIT_LLC)
    set(${lacking} "llc-22 (NEARKIT_LLC)" PARENT_SCOPE)
    return()
  elseif(LLC)
    set(emit llvm_assembly)
    list(JOIN LLC " " options)
    string(APPEND script [[sed -E 's/ "(target-cpu|tune-cpu|target-features)"="[^"]*"//g' "$1.ll" |]] "\n"
           "  '${NEARKIT_LLC}' -O3 --relocation-model=pic --function-sections ${options} -o \"$1.s\"\n")
  endif()
  if(HALIDE MATCHES "-opencl")
    # Halide lets a driver fuse products into sums, which no kernel with float64 arithmetic may. The source lies
    # in the object, so the longer pragma takes the room of the line break before it.
    string(APPEND script [[if grep -q 'double _[0-9]* = .* [-+*] ' "$1.device_code"; then]] "
"
           [[  LC_ALL=C sed -z -i 's|\n\(#pragma OPENCL FP_CONTRACT \)ON|\1OFF|' "$1.o" "$1.device_code"]] "
fi
")
  endif()
  if(HALIDE MATCHES "-cuda")
    string(APPEND script "'$<TARGET_FILE:finish_ptx>' \"$1\" ${THREADS}\n")
    set_property(GLOBAL PROPERTY nearkit_TOOLS_${target} finish_ptx)
  endif()
  if(refused)
    set(emit object)
  else()
    string(APPEND script "'${NEARKIT_AS}' --64 -march=${march} \"$1.s\" -o \"$1.o\"\n")
  endif()
  file(GENERATE OUTPUT ${CMAKE_CURRENT_BINARY_DIR}/${target}/assemble CONTENT "${script}")
  set_property(GLOBAL PROPERTY nearkit_EMIT_${target} ${emit})
  set_property(GLOBAL PROPERTY nearkit_ASSEMBLE_${target} ${CMAKE_CURRENT_BINARY_DIR}/${target}/assemble)
endfunction()
