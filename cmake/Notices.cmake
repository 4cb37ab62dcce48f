# Gathers, in licenses/ of the build folder, the notices of the code that is compiled into what nearkit installs.
# Sets `missing_notices` to those that this system lacks.
set(missing_notices "")
string(REGEX MATCH "/[^;>]+" halide_includes "${NEARKIT_HALIDE_INCLUDES}")  # Without its generator expression.

# The further arguments are the names that distributions give its package.
function(add_notice name)
  set(folders "")
  foreach(prefix IN LISTS CMAKE_PREFIX_PATH CMAKE_SYSTEM_PREFIX_PATH ITEMS ${halide_includes}/..)
    foreach(package IN LISTS ARGN)
      list(APPEND folders ${prefix}/share/doc/${package} ${prefix}/share/licenses/${package})
    endforeach()
  endforeach()
  find_file(NEARKIT_${name}_NOTICE NAMES LICENSE.txt LICENSE LICENSE.MIT copyright PATHS ${folders} NO_DEFAULT_PATH
            NO_CMAKE_FIND_ROOT_PATH DOC "The licence of ${name}")
  if(NEARKIT_${name}_NOTICE)
    configure_file(${NEARKIT_${name}_NOTICE} licenses/${name}/LICENSE COPYONLY)
  else()
    set(missing_notices ${missing_notices} NEARKIT_${name}_NOTICE PARENT_SCOPE)
  endif()
endfunction()

add_notice(Halide Halide halide libhalide21-dev)
if(NEARKIT_BUILD_TOOL)
  add_notice(CLI11 libcli11-dev cli11-devel cli11 CLI11)
  add_notice(nlohmann-json nlohmann-json3-dev json-devel nlohmann-json nlohmann_json)
endif()
