find_package(nlohmann_json CONFIG REQUIRED)
find_package(ZLIB REQUIRED)

linserve_test(e2e_toolbox_test
  SOURCES
    accuracy_test.cc
    examples_test.cc
    printed_table.cc
    stored_features_test.cc
  LIBRARIES linserve_harness nlohmann_json::nlohmann_json)
add_dependencies(e2e_toolbox_test linserve linserve-server)

linserve_test(e2e_test
  SOURCES
    access_test.cc
    bad_input_test.cc
    client.cc
    documentation_test.cc
    faults_test.cc
    format_test.cc
    http_client.cc
    http_test.cc
    inference_test.cc
    lifecycle_test.cc
    limits_test.cc
    overload_test.cc
    promotion_test.cc
    real_data_test.cc
    replicas_test.cc
    restore_test.cc
    rollout_test.cc
    service_test.cc
    soak_test.cc
    streams_test.cc
  LIBRARIES fmt::fmt linserve_harness linserve_health_proto linserve_inference_proto linserve_proto
    nlohmann_json::nlohmann_json ZLIB::ZLIB)
# One test walks the service's descriptor, which a linker would leave in its archive.
target_sources(e2e_test PRIVATE $<TARGET_OBJECTS:linserve_proto>)
set_target_properties(e2e_test PROPERTIES UNITY_BUILD_BATCH_SIZE 0)
add_dependencies(e2e_test linserve linserve-server)
