# Reads the sources' #include lines, and holds them to the order of the folders.
cmake_minimum_required(VERSION 3.28)

# Each may include those before it, and itself.
set(order nearkit runtime files kernels data sums tree search jobs io check cli python c mpi)

# Sets `faults`.
function(check_tree root)
  set(faults "")
  set(jobs "")
  file(GLOB_RECURSE files RELATIVE ${root} ${root}/include/*.h ${root}/runtime/*.h ${root}/runtime/*.cpp ${root}/src/*.h
       ${root}/src/*.cpp ${root}/generators/algorithms/*.h)
  foreach(file IN LISTS files)
    string(REGEX REPLACE "^(include|src|generators)/" "" name ${file})
    string(REGEX MATCH "^[^/]+" folder ${name})
    list(FIND order ${folder} level)
    if(level LESS 0 AND NOT folder STREQUAL "algorithms")
      list(APPEND faults "${file} is in no folder of the order")
    endif()
    file(STRINGS ${root}/${file} buffers REGEX "halide_buffer_t|Halide::Runtime|include.*(Halide.*\\.h|runtime/halide\\.h)")
    if(buffers AND NOT folder MATCHES "^(runtime|algorithms)$")
      list(APPEND faults "${file} sees Halide")
    endif()

    file(STRINGS ${root}/${file} includes REGEX "^ *# *include *\"")
    list(TRANSFORM includes REPLACE "^[^\"]*\"([^\"]+)\".*" "\\1")
    foreach(included IN LISTS includes)
      string(REGEX MATCH "^[^/]+" other ${included})
      list(FIND order ${other} other_level)
      if(included MATCHES "\\.\\./" OR other_level GREATER level OR (level LESS 0 AND NOT other STREQUAL folder))
        list(APPEND faults "${file} includes ${included}")
      elseif("${name} ${included}" MATCHES "^jobs/([^/]+)/.* jobs/([^/]+)/" AND NOT CMAKE_MATCH_1 STREQUAL CMAKE_MATCH_2)
        list(APPEND jobs ${CMAKE_MATCH_1})
        list(APPEND uses_${CMAKE_MATCH_1} ${CMAKE_MATCH_2})
      endif()
    endforeach()
  endforeach()

  list(REMOVE_DUPLICATES jobs)
  foreach(job IN LISTS jobs)
    # No path without a repeat has more steps than there are jobs.
    set(reached ${uses_${job}})
    foreach(step IN LISTS jobs)
      foreach(other IN LISTS reached)
        list(APPEND reached ${uses_${other}})
      endforeach()
      list(REMOVE_DUPLICATES reached)
    endforeach()
    if(job IN_LIST reached)
      list(APPEND faults "jobs/${job} is in a circle")
    endif()
  endforeach()
  set(faults "${faults}" PARENT_SCOPE)
endfunction()

check_tree(${ROOT})
foreach(fault IN LISTS faults)
  message(SEND_ERROR ${fault})
endforeach()

# The check itself, on a tree with one fault of each kind.
file(REMOVE_RECURSE ${WORK})
foreach(pair "generators/algorithms/a.h;schedules/cpu/a.h" "src/data/a.h;search/a.h" "src/io/a.h;runtime/halide.h"
             "src/jobs/a/a.h;jobs/b/b.h" "src/jobs/b/b.h;jobs/c/c.h" "src/jobs/c/c.h;jobs/a/a.h" "src/jobs/d/d.h;jobs/a/a.h"
             "src/new/a.h;new/b.h" "src/sums/a.h;../jobs/a/a.h")
  list(POP_FRONT pair file)
  file(WRITE ${WORK}/${file} "#include \"${pair}\"\n")
endforeach()
check_tree(${WORK})
set(expected "generators/algorithms/a.h includes schedules/cpu/a.h" "src/data/a.h includes search/a.h"
    "src/io/a.h sees Halide" "src/new/a.h is in no folder of the order" "src/sums/a.h includes ../jobs/a/a.h"
    "jobs/a is in a circle" "jobs/b is in a circle" "jobs/c is in a circle")
if(NOT faults STREQUAL expected)
  message(SEND_ERROR "In the faulty tree, the check found: ${faults}")
endif()
