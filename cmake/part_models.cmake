if(TARGET nearkit_io)
  # Debian's CMake package of libzip insists on its command-line tools, which are packaged apart.
  find_path(ZIP_INCLUDE_DIR zip.h REQUIRED)
  find_library(ZIP_LIBRARY zip REQUIRED)
  target_include_directories(nearkit_io SYSTEM PRIVATE ${ZIP_INCLUDE_DIR})
  target_link_libraries(nearkit_io PRIVATE ${ZIP_LIBRARY})
endif()
