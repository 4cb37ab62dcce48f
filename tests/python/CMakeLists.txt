# Idle OpenMP threads of scikit-learn would spin beside the other tests.
set(environment PYTHONPATH=${PROJECT_BINARY_DIR}/python OMP_WAIT_POLICY=passive)
if(NEARKIT_BUILD_TOOL)
  list(APPEND environment NEARKIT_TOOL=$<TARGET_FILE:nearkit_cli>)
endif()

file(GLOB files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} test_*.py)
foreach(file IN LISTS files)
  string(REGEX REPLACE "^test_(.*)\\.py$" "python.\\1" name ${file})
  add_test(NAME ${name} COMMAND ${Python_EXECUTABLE} -m pytest ${file} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "${environment}" TIMEOUT 300)
endforeach()
if(TARGET nearkit_ptx)
  set_tests_properties(python.cuda PROPERTIES
                       ENVIRONMENT_MODIFICATION LD_LIBRARY_PATH=path_list_prepend:$<TARGET_FILE_DIR:nearkit_ptx>)
endif()
