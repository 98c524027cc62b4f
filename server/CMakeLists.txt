find_package(Boost CONFIG REQUIRED)
find_package(CLI11 CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(PostgreSQL REQUIRED)
find_package(RapidJSON CONFIG REQUIRED)
find_package(spdlog CONFIG REQUIRED)
find_package(SQLite3 REQUIRED)
find_package(TBB CONFIG REQUIRED)
find_package(ZLIB REQUIRED)
pkg_check_modules(prometheus REQUIRED IMPORTED_TARGET prometheus-cpp-core)
pkg_check_modules(utf8proc REQUIRED IMPORTED_TARGET libutf8proc)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)

# Each folder is a library, and may include only those that it links. scripts/check-layers checks it.

linserve_library(linserve_log
  SOURCES log/log.cc
  PRIVATE nlohmann_json::nlohmann_json spdlog::spdlog)

linserve_library(linserve_resources
  SOURCES resources/busy.cc resources/memory_budget.cc resources/serving_load.cc resources/turns.cc
  PUBLIC absl::cord linserve_base)

linserve_library(linserve_net
  SOURCES net/acceptor.cc net/call_threads.cc net/listen_address.cc
  PUBLIC linserve_base
  PRIVATE absl::strings)

linserve_library(linserve_codec
  SOURCES
    codec/column_builder.cc
    codec/comparison_codec.cc
    codec/drift_codec.cc
    codec/evaluation_codec.cc
    codec/fault_codec.cc
    codec/feature_codec.cc
    codec/fingerprint.cc
    codec/growing_array.cc
    codec/known_fields.cc
    codec/model_codec.cc
    codec/model_file.cc
    codec/model_format.cc
    codec/model_json.cc
    codec/model_seal.cc
    codec/pass_codec.cc
    codec/prediction_codec.cc
    codec/rows_codec.cc
    codec/sha256.cc
    codec/spec_codec.cc
    codec/statistics_codec.cc
    codec/steady_text.cc
    codec/table_builder.cc
    codec/table_codec.cc
    codec/warning_codec.cc
    codec/wire_census.cc
    codec/zone_codec.cc
  PUBLIC linserve_core linserve_proto linserve_storage_proto
  PRIVATE absl::flat_hash_map absl::strings absl::time OpenSSL::Crypto PkgConfig::utf8proc
    PkgConfig::xxhash)
target_compile_definitions(linserve_codec PRIVATE LINSERVE_VERSION="${PROJECT_VERSION}")

linserve_library(linserve_registry
  SOURCES
    registry/alias.cc
    registry/alias_log.cc
    registry/catalog.cc
    registry/change_feed.cc
    registry/follower.cc
    registry/migrations.cc
    registry/model_ref.cc
    registry/numbering.cc
    registry/periodic_task.cc
    registry/postgres_connection.cc
    registry/postgres_store.cc
    registry/postgres_url.cc
    registry/prediction_log.cc
    registry/registry.cc
    registry/serving_table.cc
    registry/shadow_counts.cc
    registry/sqlite_connection.cc
    registry/sqlite_space.cc
    registry/sqlite_store.cc
    registry/store_copy.cc
    registry/traffic_log.cc
    registry/version.cc
  PUBLIC linserve_codec linserve_resources
  PRIVATE absl::time linserve_io linserve_log PostgreSQL::PostgreSQL SQLite::SQLite3)

linserve_library(linserve_live
  SOURCES
    live/answers.cc
    live/cell_text.cc
    live/labels.cc
    live/log_block.cc
    live/log_listing.cc
    live/log_writer.cc
    live/logged_rows.cc
    live/recorder.cc
  PUBLIC absl::flat_hash_map linserve_registry
  PRIVATE absl::strings absl::time)

linserve_offline_page(linserve::server server/api/offline_page.h
  ${CMAKE_CURRENT_SOURCE_DIR}/../client/dossier/dossier)

linserve_library(linserve_api
  SOURCES
    api/alias_handlers.cc
    api/backend.cc
    api/call.cc
    api/compare_handlers.cc
    api/disclosure.cc
    api/distributed_handlers.cc
    api/dossier_handler.cc
    api/drift_handlers.cc
    api/effects_file.cc
    api/effects_handler.cc
    api/evaluate_handlers.cc
    api/file_upload.cc
    api/gate.cc
    api/label_handlers.cc
    api/log_handlers.cc
    api/logged.cc
    api/methods.cc
    api/paging.cc
    api/predict_handlers.cc
    api/predicting.cc
    api/prediction_counts.cc
    api/registry_handlers.cc
    api/requests.cc
    api/revise_handlers.cc
    api/scope.cc
    api/serve.cc
    api/serving_guard.cc
    api/spec_like.cc
    api/statistics_handlers.cc
    api/tls_copy.cc
    api/tls_files.cc
    api/tokens.cc
    api/traffic.cc
    api/train_handlers.cc
    api/training_call.cc
    api/training_pool.cc
    api/transfer_handlers.cc
    api/update_source.cc
    ${CMAKE_CURRENT_BINARY_DIR}/offline_page.cc
  PUBLIC linserve_files linserve_live linserve_log linserve_net
  PRIVATE OpenSSL::SSL TBB::tbb)

linserve_proto_library(linserve_health_proto SERVICES rpc/health)
linserve_library(linserve_rpc
  SOURCES
    rpc/blocking_stream.cc
    rpc/compression.cc
    rpc/grpc_call.cc
    rpc/grpc_server.cc
    rpc/grpc_service.cc
    rpc/health_service.cc
  PUBLIC linserve_api
  PRIVATE gRPC::grpc++ gRPC::grpc++_reflection linserve_health_proto ZLIB::ZLIB)

linserve_library(linserve_inference
  SOURCES
    inference/inference_methods.cc
    inference/input_tensor.cc
    inference/inputs.cc
    inference/outputs.cc
  PUBLIC linserve_api linserve_inference_proto
  PRIVATE absl::flat_hash_set absl::strings PkgConfig::utf8proc)
target_compile_definitions(linserve_inference PRIVATE LINSERVE_VERSION="${PROJECT_VERSION}")

# The console's scripts are joined in this order, so main.js is last.
set(console ${CMAKE_CURRENT_SOURCE_DIR}/../client/console)
set(console_scripts api.js address.js widgets.js token.js models.js history.js live.js model.js version.js
  overview.js effects.js edits.js ratings.js coefficients.js drift.js row_form.js snippets.js
  predict.js file_drop.js file_call.js remedies.js train.js predict_file.js main.js)
list(TRANSFORM console_scripts PREPEND ${console}/)
linserve_read_files(console_js ${console_scripts})
linserve_read_files(console_css ${console}/console.css)
linserve_read_files(console_html ${console}/index.html)
linserve_read_files(console_icon ${console}/icon.svg)
configure_file(http/console_files.cc.in console_files.cc @ONLY)

linserve_library(linserve_http
  SOURCES
    http/call_runner.cc
    http/connect.cc
    http/connection.cc
    http/console.cc
    http/csv_routes.cc
    http/exchange.cc
    http/http_call.cc
    http/http_server.cc
    http/infer_request.cc
    http/infer_response.cc
    http/inference_routes.cc
    http/inflater.cc
    http/json_size.cc
    http/key_order.cc
    http/listener.cc
    http/live_metrics.cc
    http/metrics_page.cc
    http/origin.cc
    http/progress_board.cc
    http/quick_json.cc
    http/route.cc
    http/tls_context.cc
    ${CMAKE_CURRENT_BINARY_DIR}/console_files.cc
  PUBLIC linserve_inference
  PRIVATE absl::time Boost::headers nlohmann_json::nlohmann_json OpenSSL::SSL PkgConfig::prometheus
    ZLIB::ZLIB)

linserve_library(linserve_settings
  SOURCES main/access.cc main/credentials.cc main/machine.cc main/model_folder.cc
    main/service.cc main/settings.cc main/storage.cc
  PUBLIC linserve_api TBB::tbb
  PRIVATE absl::strings CLI11::CLI11 linserve_io nlohmann_json::nlohmann_json OpenSSL::Crypto)
target_compile_definitions(linserve_settings PUBLIC LINSERVE_VERSION="${PROJECT_VERSION}")
# This runs once, and its parsers take long to optimise.
target_compile_options(linserve_settings PRIVATE -O0)

# Reflection needs the services' descriptors, which a linker would leave in their archives.
add_executable(linserve-server main/main.cc main/process.cc $<TARGET_OBJECTS:linserve_proto>)
linserve_configure(linserve-server)
target_link_libraries(linserve-server
  PRIVATE absl::synchronization linserve_http linserve_rpc linserve_settings TBB::tbb)
# A sanitizer brings its own allocator.
if(NOT CMAKE_CXX_FLAGS MATCHES -fsanitize)
  pkg_check_modules(jemalloc REQUIRED IMPORTED_TARGET jemalloc)
  target_link_libraries(linserve-server PRIVATE PkgConfig::jemalloc)
  target_compile_definitions(linserve-server PRIVATE LINSERVE_JEMALLOC)
endif()

# The server without its listeners, for the Python package to load. The number in its name is that
# of the interface in engine/engine.cc.
add_library(linserve-engine-1 MODULE engine/engine.cc engine/engine_call.cc engine/loans.cc)
linserve_configure(linserve-engine-1)
target_link_libraries(linserve-engine-1 PRIVATE linserve_settings)
target_link_options(linserve-engine-1 PRIVATE LINKER:--as-needed
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/engine/exports.map)
set_target_properties(linserve-engine-1 PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
