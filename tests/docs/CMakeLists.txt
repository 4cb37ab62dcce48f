set(environment PYTHONPATH=${PROJECT_BINARY_DIR}/python NEARKIT_TOOL=$<TARGET_FILE:nearkit_cli> OMP_WAIT_POLICY=passive
                CC=${CMAKE_C_COMPILER} CXX=${CMAKE_CXX_COMPILER})
add_test(NAME docs.manual COMMAND ${Python_EXECUTABLE} -m pytest test_manual.py
         WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties(docs.manual PROPERTIES ENVIRONMENT "${environment}" TIMEOUT 300)
