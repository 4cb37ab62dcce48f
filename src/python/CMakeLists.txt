find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

set(package ${PROJECT_BINARY_DIR}/python/nearkit)
# The domain keeps nanobind's state, and so our C++ runtime's exceptions, apart from that of other modules.
nanobind_add_module(nearkit_python STABLE_ABI NB_DOMAIN nearkit NB_SUPPRESS_WARNINGS NOSTRIP module.cpp)
set_target_properties(nearkit_python PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package})
target_include_directories(nearkit_python PRIVATE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/src
  $<IF:$<STREQUAL:${NEARKIT_CORE_BUILD},>,${PROJECT_BINARY_DIR},${NEARKIT_CORE_BUILD}>/generated)
target_link_libraries(nearkit_python PRIVATE nearkit::nearkit)
# Our Halide runtime must not meet that of another module in the process.
target_link_options(nearkit_python PRIVATE LINKER:--exclude-libs,ALL)
get_directory_property(nanobind_library BUILDSYSTEM_TARGETS)  # Its name depends on the ABI.
list(REMOVE_ITEM nanobind_library nearkit_python)
target_compile_options(${nanobind_library} PRIVATE -w -O1)

if(SKBUILD)
  install(TARGETS nearkit_python LIBRARY DESTINATION nearkit COMPONENT python)
  # The module holds Halide's runtime, nanobind and its robin-map, whose licences ask for their notices.
  file(GLOB nanobind_license ${nanobind_ROOT}/../../nanobind-*.dist-info/licenses/LICENSE)
  set(licenses ${SKBUILD_METADATA_DIR}/licenses)
  install(FILES ${nanobind_license} DESTINATION ${licenses}/nanobind COMPONENT python)
  # nanobind ships that licence only as the first comment of a header.
  file(READ ${nanobind_ROOT}/../ext/robin_map/include/tsl/robin_map.h header)
  string(FIND "${header}" "*/" end)
  string(SUBSTRING "${header}" 0 ${end} comment)
  string(REGEX REPLACE "(/\\*\\*)?\n \\* ?" "\n" notice "${comment}")
  file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/robin-map/LICENSE "${notice}")
  install(DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/robin-map DESTINATION ${licenses} COMPONENT python)
  install(FILES ${Halide_DIR}/../../../share/doc/Halide/LICENSE.txt DESTINATION ${licenses}/Halide COMPONENT python)
  return()
endif()

# Links, so that a change to the Python sources needs no build.
file(MAKE_DIRECTORY ${package})
file(GLOB files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/nearkit nearkit/*.py nearkit/*.pyi nearkit/py.typed)
foreach(file IN LISTS files)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/nearkit/${file} ${package}/${file} SYMBOLIC)
endforeach()

if(NEARKIT_BUILD_TESTS)
  add_subdirectory(${PROJECT_SOURCE_DIR}/tests/python ${PROJECT_BINARY_DIR}/tests/python)
  if(NEARKIT_BUILD_TOOL)
    add_subdirectory(${PROJECT_SOURCE_DIR}/tests/docs ${PROJECT_BINARY_DIR}/tests/docs)
  endif()
endif()
