linserve_library(linserve_data
  SOURCES
    binding.cc
    conversion.cc
    levels.cc
    spelling.cc
    string_typing.cc
    table.cc
    tally.cc
  PUBLIC linserve_base
  PRIVATE absl::flat_hash_map absl::strings absl::time)
