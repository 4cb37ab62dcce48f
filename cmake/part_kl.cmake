if(TARGET nearkit_cli_tests)
  target_link_libraries(nearkit_cli_tests PRIVATE nearkit::io)
endif()
