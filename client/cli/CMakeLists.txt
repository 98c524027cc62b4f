find_package(CLI11 CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)
find_package(Threads REQUIRED)

linserve_offline_page(linserve::cli client/cli/report/offline_page.h
  ${CMAKE_CURRENT_SOURCE_DIR}/report/report)

add_executable(linserve
  command_line.cc
  connection.cc
  main.cc
  commands/alias.cc
  commands/alias_text.cc
  commands/combine.cc
  commands/compare.cc
  commands/delete.cc
  commands/drift.cc
  commands/edit.cc
  commands/evaluate.cc
  commands/export.cc
  commands/history.cc
  commands/import.cc
  commands/label.cc
  commands/list.cc
  commands/log.cc
  commands/log_flags.cc
  commands/predict.cc
  commands/prediction_stream.cc
  commands/promote.cc
  commands/protect.cc
  commands/prune.cc
  commands/rollback.cc
  commands/show.cc
  commands/statistics_tables.cc
  commands/train.cc
  output/comparison_text.cc
  output/console.cc
  output/evaluation_text.cc
  output/json.cc
  output/log_text.cc
  output/model_text.cc
  output/table_writer.cc
  report/report.cc
  report/row_sample.cc
  ${CMAKE_CURRENT_BINARY_DIR}/offline_page.cc)
linserve_configure(linserve)
set_target_properties(linserve PROPERTIES UNITY_BUILD_BATCH_SIZE 0)
target_compile_definitions(linserve PRIVATE LINSERVE_VERSION="${PROJECT_VERSION}")
target_link_libraries(linserve PRIVATE
  linserve_files linserve_io CLI11::CLI11 nlohmann_json::nlohmann_json
  Threads::Threads)
