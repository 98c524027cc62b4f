linserve_library(linserve_prepare
  SOURCES
    check_spec.cc
    curve_checks.cc
    feature_plan.cc
    input_checks.cc
    inputs.cc
    suspect_inputs.cc
    targets.cc
    training_data.cc
  PUBLIC linserve_eval)
