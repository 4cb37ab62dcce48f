# Assembles the PTX of every CUDA kernel for one architecture, and none may spill.
# Takes ARCH, SCRATCH, and KERNELS: the kernels' objects, beside each of which lies its PTX.
cmake_minimum_required(VERSION 3.28)

find_program(ptxas ptxas REQUIRED)
if(NOT KERNELS)
  message(FATAL_ERROR "There are no CUDA kernels")
endif()

foreach(object IN LISTS KERNELS)
  cmake_path(REPLACE_EXTENSION object device_code OUTPUT_VARIABLE source)
  cmake_path(GET object STEM name)
  execute_process(COMMAND ${ptxas} -arch=${ARCH} --verbose -o ${SCRATCH} ${source}
                  RESULT_VARIABLE status OUTPUT_VARIABLE log ERROR_VARIABLE log)
  if(NOT status EQUAL 0 OR NOT log MATCHES "bytes spill stores")
    message(SEND_ERROR "${name} does not assemble for ${ARCH}:\n${log}")
  elseif(log MATCHES "[1-9][0-9]* bytes (spill|stack frame)")
    message(SEND_ERROR "${name} does not fit in its registers on ${ARCH}:\n${log}")
  endif()
endforeach()
