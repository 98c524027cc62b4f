# The file readers know nothing of gRPC or protobuf.
find_package(ZLIB REQUIRED)
find_package(Iconv REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)
pkg_check_modules(utf8proc REQUIRED IMPORTED_TARGET libutf8proc)

linserve_library(linserve_cli_read
  SOURCES
    ../text/names.cc
    ../text/unicode.cc
    column_encoder.cc
    column_tally.cc
    csv_layout.cc
    csv_record.cc
    csv_rows.cc
    date.cc
    fault_list.cc
    input.cc
    json_rows.cc
    libsvm_rows.cc
    missing.cc
    number.cc
    read_ahead.cc
    rows.cc
    string_encoder.cc
    survey.cc
    table_reader.cc
    vector_cell.cc
    vector_encoder.cc
    word_vector_reader.cc
  PUBLIC fmt::fmt Iconv::Iconv ZLIB::ZLIB
  PRIVATE absl::flat_hash_map absl::strings nlohmann_json::nlohmann_json PkgConfig::utf8proc)
# One batch, so that the work on each cell is inlined across files.
set_target_properties(linserve_cli_read PROPERTIES UNITY_BUILD_BATCH_SIZE 0)
