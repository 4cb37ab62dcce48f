if(TARGET nearkit_io)
  # Debian's CMake package of libzip insists on its command-line tools, which are packaged apart.
  find_path(ZIP_INCLUDE_DIR zip.h REQUIRED)
  find_library(ZIP_LIBRARY zip REQUIRED)
  target_include_directories(nearkit_io SYSTEM PRIVATE ${ZIP_INCLUDE_DIR})
  target_link_libraries(nearkit_io PRIVATE ${ZIP_LIBRARY})
endif()
if(TARGET nearkit_io_tests)
  set_source_files_properties(${PROJECT_SOURCE_DIR}/tests/io/model_test.cpp TARGET_DIRECTORY nearkit_io_tests
    PROPERTIES COMPILE_DEFINITIONS NEARKIT_KEPT_MODELS="${PROJECT_SOURCE_DIR}/tests/io/models")
endif()
