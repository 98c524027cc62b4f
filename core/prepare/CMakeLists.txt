linserve_library(linserve_prepare
  SOURCES
    check_spec.cc
    curve_checks.cc
    feature_plan.cc
    formula_leak.cc
    input_checks.cc
    inputs.cc
    reading_memory.cc
    reference_levels.cc
    repeated_rows.cc
    suspect_cells.cc
    suspect_inputs.cc
    targets.cc
    training_data.cc
  PUBLIC linserve_eval
  PRIVATE absl::strings)
