find_package(nlohmann_json CONFIG REQUIRED)

linserve_test(cli_read_test
  SOURCES file_faults_test.cc file_forms_test.cc parsed_file.cc word_vector_reader_test.cc
  LIBRARIES linserve_cli_read linserve_harness nlohmann_json::nlohmann_json)
