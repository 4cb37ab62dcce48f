if(TARGET nearkit_cli_tests)
  set_source_files_properties(${PROJECT_SOURCE_DIR}/tests/cli/interpolate_test.cpp TARGET_DIRECTORY nearkit_cli_tests
    PROPERTIES COMPILE_DEFINITIONS NEARKIT_KEPT_CASES="${PROJECT_SOURCE_DIR}/tests/cli/cases")
endif()
