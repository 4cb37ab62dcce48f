option(NEARKIT_BUILD_PYTHON "Build the Python package, importable from python/ in the build folder" OFF)
if(NEARKIT_BUILD_PYTHON)
  add_subdirectory(src/python)
endif()
