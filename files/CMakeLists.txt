find_package(Iconv REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)
find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)
pkg_check_modules(utf8proc REQUIRED IMPORTED_TARGET libutf8proc)

# The command line and the server both link these. The reader knows nothing of protobuf.
linserve_library(linserve_reader
  SOURCES
    read/column_encoder.cc
    read/column_tally.cc
    read/csv_layout.cc
    read/csv_notes.cc
    read/csv_record.cc
    read/csv_rows.cc
    read/input.cc
    read/json_rows.cc
    read/libsvm_rows.cc
    read/missing.cc
    read/number.cc
    read/rows.cc
    read/source.cc
    read/string_encoder.cc
    read/survey.cc
    read/table_reader.cc
    read/totals.cc
    read/vector_cell.cc
    read/vector_encoder.cc
    read/word_vector_reader.cc
    text/names.cc
    text/unicode.cc
  PUBLIC Iconv::Iconv linserve_data ZLIB::ZLIB
  PRIVATE absl::flat_hash_map absl::strings nlohmann_json::nlohmann_json PkgConfig::utf8proc
    Threads::Threads)
# One batch, so that the work on each cell is inlined across files.
set_target_properties(linserve_reader PROPERTIES UNITY_BUILD_BATCH_SIZE 0)

linserve_library(linserve_files
  SOURCES
    bind/chunk_table.cc
    bind/file_options.cc
    bind/model_rows.cc
    bind/roles.cc
    bind/training_binding.cc
    flags/advice.cc
    flags/call_flags.cc
    flags/file_flags.cc
    flags/flag.cc
    flags/remedy_flag.cc
    flags/spec_flags.cc
    flags/spec_options.cc
    write/csv_writer.cc
    write/prediction_table.cc
  PUBLIC linserve_proto linserve_reader
  PRIVATE absl::strings nlohmann_json::nlohmann_json)
