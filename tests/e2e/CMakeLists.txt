
find_package(nlohmann_json CONFIG REQUIRED)
linserve_test(e2e_toolbox_test
  SOURCES
    accuracy_test.cc
    examples_test.cc
    printed_table.cc
    stored_features_test.cc
  LIBRARIES linserve_harness nlohmann_json::nlohmann_json)
add_dependencies(e2e_toolbox_test linserve linserve-server)
