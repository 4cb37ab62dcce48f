add_executable(nearkit_device_tests chunks_test.cpp guest_test.cpp memory_test.cpp methods_test.cpp transfers_test.cpp)
target_link_libraries(nearkit_device_tests PRIVATE nearkit_internals GTest::gtest_main)
# The work happens in the library, so optimising the tests would only slow the build.
target_compile_options(nearkit_device_tests PRIVATE -O0)
gtest_discover_tests(nearkit_device_tests TEST_PREFIX device. NO_PRETTY_VALUES PROPERTIES ${on_interpreter})

# Without its driver, a required target has to fail.
add_test(NAME device.a_required_target_is_not_skipped
         COMMAND ${CMAKE_COMMAND} -E env NEARKIT_REQUIRED_TARGETS=cuda PTX_INIT_STATUS=100 CUDA_VISIBLE_DEVICES=
                 $<TARGET_FILE:nearkit_device_tests> --gtest_filter=Transfers.ADeviceArrayStaysWhereItIs/cuda)
set_tests_properties(device.a_required_target_is_not_skipped PROPERTIES PASS_REGULAR_EXPRESSION "cuda is required.*1 FAILED TEST")

if(NEARKIT_BUILD_TOOL AND TARGET nearkit_ptx)
  add_executable(nearkit_driver_tests drivers_test.cpp)
  target_link_libraries(nearkit_driver_tests PRIVATE nearkit::nearkit nearkit_test_tool GTest::gtest_main)
  target_compile_definitions(nearkit_driver_tests PRIVATE
    NEARKIT_INTERPRETER_FOLDER="$<TARGET_FILE_DIR:nearkit_ptx>")
  target_compile_options(nearkit_driver_tests PRIVATE -O0)
  add_dependencies(nearkit_driver_tests nearkit_ptx)
  gtest_discover_tests(nearkit_driver_tests TEST_PREFIX device.)
endif()

get_property(kernels GLOBAL PROPERTY nearkit_objects_cuda)
get_property(tensor_kernels GLOBAL PROPERTY nearkit_objects_cuda-sm80)
list(APPEND kernels ${tensor_kernels})
get_property(opencl_kernels GLOBAL PROPERTY nearkit_objects_opencl)
if(kernels OR opencl_kernels)
  add_test(NAME device.arithmetic COMMAND ${CMAKE_COMMAND} "-DCUDA=${kernels}" "-DOPENCL=${opencl_kernels}"
           -P ${CMAKE_CURRENT_SOURCE_DIR}/arithmetic_test.cmake)
endif()
foreach(arch sm_80 sm_90)
  add_test(NAME device.ptx.${arch} COMMAND ${CMAKE_COMMAND} -DARCH=${arch} -DSCRATCH=${arch}.cubin "-DKERNELS=${kernels}"
           -P ${CMAKE_CURRENT_SOURCE_DIR}/ptx_test.cmake)
endforeach()
