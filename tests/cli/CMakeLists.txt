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
  LIBRARIES linserve_files linserve_harness nlohmann_json::nlohmann_json)
add_dependencies(cli_test linserve linserve-server)

linserve_fuzzer(csv SOURCE fuzz/table_fuzzer.cc LIBRARIES linserve_reader
  DEFINITIONS FUZZED_FORMAT=kCsv)
linserve_fuzzer(jsonl SOURCE fuzz/table_fuzzer.cc LIBRARIES linserve_reader
  DEFINITIONS FUZZED_FORMAT=kJsonLines)
linserve_fuzzer(libsvm SOURCE fuzz/table_fuzzer.cc LIBRARIES linserve_reader
  DEFINITIONS FUZZED_FORMAT=kLibsvm)
linserve_fuzzer(vectors SOURCE fuzz/word_vector_fuzzer.cc LIBRARIES linserve_reader)
