# The installed tree, its CMake package and pkg-config file, and the packages that CPack makes of it.
include(CMakePackageConfigHelpers)

# Within the build every library is static, since the tool and the tests use private parts. This wraps one as the
# shared library <static>_shared, which exports the functions whose names within nearkit:: match `public`.
function(add_shared_library static export_name public)
  set(name ${static}_shared)
  set(script ${PROJECT_BINARY_DIR}/${static}.exports)
  add_custom_command(OUTPUT ${script} DEPENDS ${static} nearkit_runtime VERBATIM
    COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM} "-DARCHIVES=$<TARGET_FILE:${static}>;$<TARGET_FILE:nearkit_runtime>"
            -DPUBLIC=${public} -DOUTPUT=${script} -P ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/scripts/list_exports.cmake)
  add_library(${name} SHARED $<TARGET_OBJECTS:${static}> ${script})
  target_link_libraries(${name} PRIVATE ${static} ${ARGN})
  target_include_directories(${name} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  target_compile_features(${name} INTERFACE cxx_std_20)
  target_link_options(${name} PRIVATE LINKER:--version-script=${script},--no-undefined,--gc-sections)
  set_target_properties(${name} PROPERTIES OUTPUT_NAME ${static} EXPORT_NAME ${export_name} LINKER_LANGUAGE CXX
    LINK_DEPENDS ${script}
    VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
    EXCLUDE_FROM_ALL $<NOT:$<BOOL:${BUILD_SHARED_LIBS}>>)
endfunction()

set(libraries nearkit)
# All but nearkit::c and nearkit::io, whose parts in the core are private. A few public functions are the runtime's.
add_shared_library(nearkit nearkit "[3-9]|1[0-9]|2[0-9]")
target_sources(nearkit_shared PRIVATE $<TARGET_OBJECTS:nearkit_runtime>)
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

# The C API is part of the static library. Shared, it is a library of its own that holds all that it needs, so that its
# SONAME never has to rise with the C++ one.
set(c_header ${PROJECT_SOURCE_DIR}/include/nearkit/c.h)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${c_header})
file(READ ${c_header} declarations)
string(REGEX MATCHALL "nearkit_[a-z0-9_]+\\(" functions "${declarations}")
list(TRANSFORM functions REPLACE "\\(" "")
file(CONFIGURE OUTPUT nearkit_c.exports CONTENT "{ global: ${functions}; local: *; };\n")
add_library(nearkit_c_shared SHARED $<TARGET_OBJECTS:nearkit>)
add_library(nearkit::c_shared ALIAS nearkit_c_shared)
target_link_libraries(nearkit_c_shared PRIVATE nearkit)
target_include_directories(nearkit_c_shared INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_options(nearkit_c_shared PRIVATE
  LINKER:--version-script=${PROJECT_BINARY_DIR}/nearkit_c.exports,--no-undefined,--gc-sections)
set_target_properties(nearkit_c_shared PROPERTIES OUTPUT_NAME nearkit_c EXPORT_NAME c_shared LINKER_LANGUAGE CXX
  LINK_DEPENDS ${PROJECT_BINARY_DIR}/nearkit_c.exports VERSION 1.${PROJECT_VERSION} SOVERSION 1
  EXCLUDE_FROM_ALL $<NOT:$<BOOL:${NEARKIT_INSTALL}>>)

# It asks for no C++ standard, and names the C++ runtime for a project that has only C.
set(cxx_runtime ${CMAKE_CXX_IMPLICIT_LINK_LIBRARIES})
list(REMOVE_ITEM cxx_runtime ${CMAKE_C_IMPLICIT_LINK_LIBRARIES})
add_library(nearkit_c INTERFACE)
add_library(nearkit::c ALIAS nearkit_c)
set_target_properties(nearkit_c PROPERTIES EXPORT_NAME c)
target_include_directories(nearkit_c INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
if(BUILD_SHARED_LIBS)
  target_link_libraries(nearkit_c INTERFACE nearkit_c_shared)
else()
  target_link_libraries(nearkit_c INTERFACE $<LINK_ONLY:$<TARGET_NAME:nearkit>> ${cxx_runtime})
endif()

# For a project that has nearkit as a part of it.
set(nearkit_GENERATORS_DIR ${PROJECT_SOURCE_DIR}/generators)
include(cmake/nearkitHalide.cmake)

get_property(targets GLOBAL PROPERTY nearkit_targets)
list(TRANSFORM targets PREPEND nearkit_kernels_ OUTPUT_VARIABLE kernels)
set(parts nearkit_runtime nearkit_kernels ${kernels} nearkit_drivers nearkit_stubs nearkit_halide_runtime)
if(PROJECT_IS_TOP_LEVEL)
  export(TARGETS nearkit ${parts} NAMESPACE nearkit:: FILE nearkitBuiltTargets.cmake)  # For NEARKIT_CORE_BUILD.
endif()

if(NOT NEARKIT_INSTALL)
  return()
endif()

function(install_pkg_config name detail link_line)
  # Paths from the file's own folder, so that the tree can be moved.
  file(RELATIVE_PATH to_includes ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
  configure_file(cmake/templates/nearkit.pc.in ${name}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/${name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()

# Sets `link_line` for the static libraries, with these targets.
function(static_link_line)
  list(TRANSFORM ARGN PREPEND nearkit_kernels_)
  string(JOIN " -l" line -lnearkit nearkit_runtime nearkit_kernels ${ARGN} nearkit_drivers nearkit_stubs
         nearkit_halide_runtime ${cxx_runtime})
  set(link_line "${line} -pthread -ldl" PARENT_SCOPE)
endfunction()

install_pkg_config(nearkit-c ": the shared C library" -lnearkit_c)
if(BUILD_SHARED_LIBS)
  list(TRANSFORM libraries APPEND _shared)
  install_pkg_config(nearkit "" "-lnearkit -lnearkit_c")
else()
  foreach(name IN LISTS libraries)
    string(REGEX REPLACE "^nearkit_" "" short ${name})
    set_target_properties(${name} PROPERTIES EXPORT_NAME ${short})
  endforeach()
  list(APPEND libraries ${parts})
  static_link_line(${targets})
  install_pkg_config(nearkit "" "${link_line}")
  foreach(target IN LISTS targets)
    set(chain ${target})
    get_property(next GLOBAL PROPERTY nearkit_EXTENDS_${target})
    while(next)
      list(APPEND chain ${next})
      get_property(next GLOBAL PROPERTY nearkit_EXTENDS_${next})
    endwhile()
    if(baseline IN_LIST chain)
      static_link_line(${chain})
      install_pkg_config(nearkit-${target} ": for processors up to ${target}" "-Wl,--gc-sections,--wrap=nearkit_prepared_on_gpu ${link_line}")
    endif()
  endforeach()
endif()

install(TARGETS ${libraries} nearkit_c nearkit_c_shared EXPORT nearkit INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/nearkit TYPE INCLUDE)
include(cmake/Notices.cmake)
install(FILES LICENSE README.md CHANGELOG.md CONTRIBUTING.md TYPE DOC)
install(DIRECTORY docs ${PROJECT_BINARY_DIR}/licenses TYPE DOC OPTIONAL)
foreach(tool nearkit_cli nearkit_mpi_cli)
  if(TARGET ${tool})
    install(TARGETS ${tool})
  endif()
endforeach()

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/nearkit)
install(EXPORT nearkit NAMESPACE nearkit:: FILE nearkitTargets.cmake DESTINATION ${package_dir})
write_basic_package_version_file(nearkitConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/nearkitConfig.cmake cmake/nearkitLinkTargets.cmake cmake/nearkitHalide.cmake
              ${PROJECT_BINARY_DIR}/nearkitConfigVersion.cmake DESTINATION ${package_dir})

# The self-contained generators, and the headers that they lead to.
set(files standalone_generator.cpp)
set(installed "")
while(files)
  list(POP_FRONT files file)
  list(APPEND installed ${file})
  cmake_path(GET file PARENT_PATH folder)
  install(FILES generators/${file} DESTINATION ${package_dir}/generators/${folder})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS generators/${file})
  file(STRINGS generators/${file} included REGEX "^#include \"")
  list(TRANSFORM included REPLACE ".*\"(.+)\".*" "\\1")
  list(APPEND files ${included})
  list(REMOVE_DUPLICATES files)
  list(REMOVE_ITEM files ${installed})
endwhile()

if(PROJECT_IS_TOP_LEVEL AND missing_notices)
  message(STATUS "No package can be made until these name the files of their licences: ${missing_notices}")
elseif(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ DEB)
  set(CPACK_PACKAGE_CONTACT "The nearkit project")
  set(CPACK_STRIP_FILES ON)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  # The tool loads these on demand, so dpkg cannot see that it needs them.
  set(CPACK_DEBIAN_PACKAGE_DEPENDS "libpangocairo-1.0-0, libgeotiff5")
  include(CPack)
endif()
