find_package(TBB CONFIG REQUIRED)

linserve_library(linserve_model_fuzzing
  SOURCES model_exercise.cc model_mutator.cc
  PUBLIC linserve_codec)
target_compile_options(linserve_model_fuzzing PRIVATE -O0)
linserve_fuzzer(model SOURCE fuzz/model_fuzzer.cc LIBRARIES linserve_model_fuzzing)
linserve_fuzzer(file SOURCE fuzz/file_fuzzer.cc LIBRARIES linserve_http)
linserve_fuzzer(request SOURCE fuzz/request_fuzzer.cc LIBRARIES linserve_codec)

linserve_test(server_test
  SOURCES
    feature_codec_test.cc
    machine_test.cc
    model_file_test.cc
    model_format_test.cc
    mutated_model_test.cc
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
  LIBRARIES gRPC::grpc++ linserve_harness linserve_http linserve_model_fuzzing linserve_rpc
    linserve_settings TBB::tbb)
# One test walks the services' descriptors, which a linker would leave in their archive.
target_sources(server_test PRIVATE $<TARGET_OBJECTS:linserve_proto>)
