# No device is needed to see whether the kernels that define results keep their float64 operations apart.
# Takes CUDA and OPENCL: the kernels' objects, beside each of which lies its source.
cmake_minimum_required(VERSION 3.28)

foreach(object IN LISTS CUDA OPENCL)
  cmake_path(GET object STEM name)
  set(strict FALSE)
  if(name MATCHES "distances|confirm_|_matrix|unit_rows|scan_.*float64|move_rows_.*float|^score_|nearest_color|points_lab"
     OR name MATCHES "next_centers|keep_ledger|sampling_sums|draw_rows|add_savings|next_round|probe")
    set(strict TRUE)
  endif()

  if(object IN_LIST OPENCL)
    file(STRINGS ${object} pragmas REGEX "FP_CONTRACT")
    if(strict AND (pragmas MATCHES "FP_CONTRACT ON" OR NOT pragmas MATCHES "FP_CONTRACT OFF"))
      message(SEND_ERROR "${name} lets an OpenCL driver fuse its arithmetic")
    endif()
    continue()
  endif()

  cmake_path(REPLACE_EXTENSION object device_code OUTPUT_VARIABLE source)
  file(READ ${source} ptx)
  if(strict AND (ptx MATCHES "fma\\.[a-z.]*f64|[\t ](add|mul)\\.f64" OR NOT ptx MATCHES "add\\.rn\\.f64"))
    message(SEND_ERROR "${name} has float64 arithmetic that is fused, or may be")
  elseif(name MATCHES "_bytes_" AND NOT ptx MATCHES "dp4a|mma\\.sync")
    message(SEND_ERROR "${name} has no 8-bit dot product")
  endif()
endforeach()
