add_library(nearkit_mpi STATIC communicator.cpp)
add_library(nearkit::mpi ALIAS nearkit_mpi)
target_link_libraries(nearkit_mpi PUBLIC nearkit::nearkit MPI::MPI_CXX PRIVATE $<BUILD_LOCAL_INTERFACE:nearkit_internals>)

if(TARGET nearkit_cli)
  # The tool's own objects, with another main.
  add_executable(nearkit_mpi_cli main.cpp "$<FILTER:$<TARGET_OBJECTS:nearkit_cli>,EXCLUDE,/main\\.cpp\\.o$>")
  set_target_properties(nearkit_mpi_cli PROPERTIES OUTPUT_NAME nearkit-mpi)
  target_link_libraries(nearkit_mpi_cli PRIVATE nearkit::mpi nearkit::io nearkit_check)
endif()
