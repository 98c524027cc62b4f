find_package(TBB CONFIG REQUIRED)

linserve_test(server_test
  SOURCES
    feature_codec_test.cc
    machine_test.cc
    model_file_test.cc
    model_format_test.cc
    prediction_counts_test.cc
    quick_json_test.cc
    registry_test.cc
    resources_test.cc
    shared_registry_test.cc
    spec_codec_test.cc
    table_codec_test.cc
    traffic_test.cc
    training_pool_test.cc
    transports_test.cc
  LIBRARIES gRPC::grpc++ linserve_harness linserve_http linserve_rpc linserve_settings TBB::tbb)
