# Tests of the build's own rules and of the sources. They compile none of the library.
function(add_script_test name)
  add_test(NAME build.${name} COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -DWORK=${CMAKE_CURRENT_BINARY_DIR}/${name}
           ${ARGN} -P ${CMAKE_CURRENT_SOURCE_DIR}/${name}_test.cmake)
endfunction()

add_script_test(table -DGENERATOR=${CMAKE_GENERATOR} -DMAKE=${CMAKE_MAKE_PROGRAM} -DCXX=${CMAKE_CXX_COMPILER})
add_script_test(includes)
add_script_test(prefetches -DGENERATED=${PROJECT_BINARY_DIR}/generators/baseline)
add_test(NAME build.c_sizes COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/c_sizes_test.sh ${CMAKE_CXX_COMPILER})

# Another compiler spells the types' names differently.
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND NOT CMAKE_CROSSCOMPILING)
  add_test(NAME build.layout COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/layout_test.sh ${CMAKE_CXX_COMPILER}
           ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
endif()
