# pip's build reads this before the project. It names the folders of the Halide wheel, because on Debian CMake does
# not look in lib64 under a prefix.
if(NEARKIT_CORE_BUILD)
  return()
endif()
execute_process(COMMAND ${Python_EXECUTABLE} -c "import halide; print(halide.install_dir())" OUTPUT_VARIABLE halide_wheel
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
set(Halide_DIR ${halide_wheel}/lib64/cmake/Halide CACHE PATH "" FORCE)
set(HalideHelpers_DIR ${halide_wheel}/lib64/cmake/HalideHelpers CACHE PATH "" FORCE)
