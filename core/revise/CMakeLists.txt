linserve_library(linserve_revise
  SOURCES
    combine.cc
    controls.cc
    drop_terms.cc
    edit.cc
    overrides.cc
    rebalance.cc
  PUBLIC linserve_design linserve_drift
  PRIVATE absl::strings)
