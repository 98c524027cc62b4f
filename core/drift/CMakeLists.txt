linserve_library(linserve_drift
  SOURCES
    baseline.cc
    counter.cc
    drift.cc
  PUBLIC linserve_model
  PRIVATE absl::flat_hash_map absl::time)
