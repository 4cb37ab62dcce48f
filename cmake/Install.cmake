# The installed tree, its CMake package and pkg-config file, and the packages that CPack makes of it.
include(CMakePackageConfigHelpers)

# Within the build every library is static, since the tool and the tests use private parts. This wraps one as the
# shared library <static>_shared, which exports the functions whose names within nearkit:: match `public`.
function(add_shared_library static export_name public)
  set(name ${static}_shared)
  set(script ${PROJECT_BINARY_DIR}/${static}.exports)
  add_custom_command(OUTPUT ${script} DEPENDS ${static} VERBATIM
    COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM} -DARCHIVE=$<TARGET_FILE:${static}> -DPUBLIC=${public} -DOUTPUT=${script}
            -P ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/scripts/list_exports.cmake)
  add_library(${name} SHARED $<TARGET_OBJECTS:${static}> ${script})
  target_link_libraries(${name} PRIVATE ${static} ${ARGN})
  target_include_directories(${name} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  target_compile_features(${name} INTERFACE cxx_std_20)
  target_link_options(${name} PRIVATE LINKER:--version-script=${script},--no-undefined)
  set_target_properties(${name} PROPERTIES OUTPUT_NAME ${static} EXPORT_NAME ${export_name} LINKER_LANGUAGE CXX
    LINK_DEPENDS ${script}
    VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
    EXCLUDE_FROM_ALL $<NOT:$<BOOL:${BUILD_SHARED_LIBS}>>)
endfunction()

set(libraries nearkit)
add_shared_library(nearkit nearkit ".")
if(TARGET nearkit_io)
  list(APPEND libraries nearkit_io)
  add_shared_library(nearkit_io io "2io(10save_model|10load_model|9open_rows|15checkpoint_file)")
  target_link_libraries(nearkit_io_shared PUBLIC nearkit_shared)
endif()
if(TARGET nearkit_mpi)
  list(APPEND libraries nearkit_mpi)
  add_shared_library(nearkit_mpi mpi "3mpi" nearkit_runtime)
  target_link_libraries(nearkit_mpi_shared PUBLIC nearkit_shared MPI::MPI_CXX)
endif()

if(NOT NEARKIT_INSTALL)
  return()
endif()

if(BUILD_SHARED_LIBS)
  list(TRANSFORM libraries APPEND _shared)
  set(link_line -lnearkit)
else()
  get_target_property(kernels nearkit_kernels LINK_LIBRARIES)
  set(parts nearkit_runtime nearkit_kernels ${kernels} nearkit_halide_runtime)
  foreach(name IN LISTS libraries)
    string(REGEX REPLACE "^nearkit_" "" short ${name})
    set_target_properties(${name} PROPERTIES EXPORT_NAME ${short})
  endforeach()
  list(APPEND libraries ${parts})
  list(JOIN parts " -l" link_line)
  set(link_line "-lnearkit -l${link_line} -pthread -ldl")
endif()

install(TARGETS ${libraries} EXPORT nearkit INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/nearkit TYPE INCLUDE)
install(FILES LICENSE README.md TYPE DOC)
install(DIRECTORY docs TYPE DOC)
foreach(tool nearkit_cli nearkit_mpi_cli)
  if(TARGET ${tool})
    install(TARGETS ${tool})
  endif()
endforeach()

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/nearkit)
install(EXPORT nearkit NAMESPACE nearkit:: FILE nearkitTargets.cmake DESTINATION ${package_dir})
write_basic_package_version_file(nearkitConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/nearkitConfig.cmake ${PROJECT_BINARY_DIR}/nearkitConfigVersion.cmake DESTINATION ${package_dir})

# Paths from the file's own folder, so that the tree can be moved.
file(RELATIVE_PATH to_includes ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/templates/nearkit.pc.in nearkit.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/nearkit.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ DEB)
  set(CPACK_PACKAGE_CONTACT "The nearkit project")
  set(CPACK_STRIP_FILES ON)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  include(CPack)
endif()
