pkg_check_modules(utf8proc REQUIRED IMPORTED_TARGET libutf8proc)

linserve_library(linserve_data
  SOURCES
    binding.cc
    conversion.cc
    level_index.cc
    levels.cc
    rounding.cc
    row_hash.cc
    spelling.cc
    string_typing.cc
    table.cc
    take_rows.cc
    tally.cc
    time_text.cc
    time_zone.cc
    unicode.cc
    zone_choice.cc
    zone_database.cc
  PUBLIC linserve_base
  PRIVATE absl::flat_hash_map absl::strings absl::time PkgConfig::utf8proc)
