find_package(nlohmann_json CONFIG REQUIRED)

linserve_test(cli_test
  SOURCES
    cli_fixture.cc
    commands_test.cc
    file_faults_test.cc
    file_forms_test.cc
    file_spellings_test.cc
    parsed_file.cc
    real_files_test.cc
    report_test.cc
    terminal_test.cc
    word_vector_reader_test.cc
  LIBRARIES linserve_cli_read linserve_harness nlohmann_json::nlohmann_json)
add_dependencies(cli_test linserve linserve-server)
